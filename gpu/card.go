// Package gpu finds the host's cards, assigns one to a task and watches its use. It loads a
// maker's library at run time.
package gpu

// Card is one GPU. A figure that the driver does not give is left empty or 0.
type Card struct {
	Name        string `json:"name"`
	UUID        string `json:"uuid"`
	PCIAddress  string `json:"pci_address"` // as sysfs writes it, such as 0000:65:00.0
	TotalMemory uint64 `json:"total_memory_bytes"`
	FreeMemory  uint64 `json:"free_memory_bytes"`
	Capability  int    `json:"compute_capability,omitempty"` // major × 100 + minor, as BOINC writes it
}

// Sample is a card and what it is doing.
type Sample struct {
	Card
	Utilization float64 // 0 to 1, by all programs together
	Watts       float64
	Celsius     int
	Processes   map[int]uint64 // the memory of each compute process, by pid; 0 if it is not given
}

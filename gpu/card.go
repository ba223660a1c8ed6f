// Package gpu finds the host's cards, assigns one to a task and watches its use. It loads NVIDIA's
// library at run time, and reads what Linux and the BOINC client say of other makers' cards.
package gpu

import "cmp"

// The makers, as Card.Vendor names them.
const (
	NVIDIA = "nvidia"
	AMD    = "amd"
	Intel  = "intel"
)

// Card is one GPU. A figure that the driver does not give is left empty or 0.
type Card struct {
	Name        string `json:"name"`
	UUID        string `json:"uuid"`        // NVIDIA's own, or else "PCI-" and the address; empty if the card cannot be told
	PCIAddress  string `json:"pci_address"` // as sysfs writes it, such as 0000:65:00.0
	TotalMemory uint64 `json:"total_memory_bytes"`
	FreeMemory  uint64 `json:"free_memory_bytes"`
	Capability  int    `json:"compute_capability,omitempty"` // major × 100 + minor, as BOINC writes it

	Vendor      string `json:"vendor,omitempty"`              // NVIDIA, AMD, Intel, or else the client's gpu_type
	FreeUnknown bool   `json:"free_memory_unknown,omitempty"` // a FreeMemory of 0 does not mean that the card is full
	Integrated  bool   `json:"integrated,omitempty"`          // it works in the host's main memory
}

// maker returns the card's vendor. A card that names none is NVIDIA's, since Allot once knew no others.
func (c Card) maker() string { return cmp.Or(c.Vendor, NVIDIA) }

// Sample is a card and what it is doing.
type Sample struct {
	Card
	Utilization float64 // 0 to 1, by all programs together
	Watts       float64
	Celsius     int
	Processes   map[int]uint64 // the memory of each compute process, by pid; 0 if it is not given
}

package advice

import (
	"cmp"
	"fmt"

	"allot/gpu"
	"allot/internal/plural"
	"allot/internal/size"
)

// Machine is a host, and how much of it its owner lets BOINC use. A zero share is no preference.
type Machine struct {
	CPUs   float64
	Memory uint64
	GPUs   []gpu.Card

	CPUPercent             float64 // max_ncpus_pct
	MaxCPUs                int     // a count that the owner set, which comes before the percentage
	BusyMemory, IdleMemory float64 // fractions of Memory
}

// defaultMemoryShare is what BOINC may use of an idle host unless told otherwise.
const defaultMemoryShare = 0.9

// UsableCPUs is the number that the client schedules for.
func (m Machine) UsableCPUs() int {
	all := float64(int(m.CPUs))
	if m.MaxCPUs > 0 {
		all = float64(m.MaxCPUs)
	}
	return max(1, int(all*cmp.Or(m.CPUPercent, 100)/100))
}

// usableMemory returns the smaller and the larger of the two limits on all tasks together.
func (m Machine) usableMemory() (least, most uint64) {
	low, high := m.memoryShares()
	return uint64(float64(m.Memory) * low), uint64(float64(m.Memory) * high)
}

func (m Machine) memoryShares() (low, high float64) {
	busy, idle := cmp.Or(m.BusyMemory, m.IdleMemory, defaultMemoryShare), cmp.Or(m.IdleMemory, m.BusyMemory, defaultMemoryShare)
	return min(busy, idle), max(busy, idle)
}

func (m Machine) describeCPUs() string {
	text := plural.Of(m.UsableCPUs(), "usable CPU")
	switch {
	case m.CPUPercent > 0 && m.CPUPercent < 100:
		text += fmt.Sprintf(" (%s%%, by BOINC's preferences)", number(m.CPUPercent))
	case m.MaxCPUs > 0:
		text += " (by cc_config.xml)"
	}
	return text
}

func (m Machine) describeMemory() string {
	_, share := m.memoryShares()
	_, most := m.usableMemory()
	text := fmt.Sprintf("%s (%s%% of %s", size.Format(most), number(100*share), size.Format(m.Memory))
	if m.BusyMemory > 0 || m.IdleMemory > 0 {
		text += ", by BOINC's preferences"
	}
	return text + ")"
}

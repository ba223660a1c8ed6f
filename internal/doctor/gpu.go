package doctor

import (
	"fmt"
	"slices"

	"allot/gpu"
	"allot/internal/size"
)

// checkGPUs lists the cards by the numbers that --gpu takes, and then those that only the client knows.
func (r *Report) checkGPUs(p Patient) {
	r.GPUs = append([]gpu.Card{}, gpu.AddRecorded(p.GPUs, p.BoincDir)...)
	switch {
	case len(r.GPUs) == 0:
		r.add("GPU", Note, "for GPU tasks, install the card's driver; other tasks need none", "sees no GPU: %s", p.GPUProblem)
	case len(p.GPUs) > 0 && p.GPUProblem != "":
		r.add("GPU", Note, "repair NVIDIA's driver; until then --gpu cannot choose among the other cards", "sees none of NVIDIA's cards: %s", p.GPUProblem)
	}
	ofNVIDIA := slices.DeleteFunc(slices.Clone(p.GPUs), func(c gpu.Card) bool { return c.Vendor != gpu.NVIDIA })
	for number, c := range r.GPUs {
		switch {
		case number < len(ofNVIDIA):
			choice, _ := gpu.Numbered(ofNVIDIA, number, gpu.Visibility{})
			c = choice.Card
			r.add("GPU", OK, "", "%d: %s at %s, %s, %s", number, c.Name, c.PCIAddress, describeMemory(c), c.UUID)
		case number < len(p.GPUs):
			r.add("GPU", OK, "", "%d: %s at %s, %s", number, c.Name, c.PCIAddress, describeMemory(c))
		default:
			r.add("GPU", OK, "", "%s, %s, as the client recorded it; Allot can take no readings of it", c.Name, describeMemory(c))
		}
	}
}

func describeMemory(c gpu.Card) string {
	switch {
	case c.Integrated && c.TotalMemory == 0:
		return "integrated"
	case c.Integrated:
		return "integrated, with up to " + size.Format(c.TotalMemory) + " of main memory"
	case c.TotalMemory == 0:
		return "memory unknown"
	case c.FreeUnknown:
		return size.Format(c.TotalMemory)
	}
	return fmt.Sprintf("%s of %s free", size.Format(c.FreeMemory), size.Format(c.TotalMemory))
}

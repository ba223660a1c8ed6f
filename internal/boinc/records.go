package boinc

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/size"
	"allot/internal/textfile"
)

// RecordedGPU is a card as OpenCL described it to the client. NVIDIA's cards are left out, as their driver says more.
type RecordedGPU struct {
	Type   string // as gpu_type: ATI, intel_gpu, or else OpenCL's name for the maker
	Device int    // the client's number. Each card of another maker is a type of its own, so it has 0.
	Name   string
	Memory uint64

	openCLIndex int // negative if unknown
}

const (
	amdType, intelType = "ATI", "intel_gpu"
	maxCoprocInfo      = 4 << 20
)

// RecordedGPUs returns every card that the client found when it last started, in use or not.
func RecordedGPUs(dataDir string) (cards []RecordedGPU) {
	if dataDir == "" {
		return nil
	}
	data, _ := textfile.ReadUpTo(filepath.Join(dataDir, "coproc_info.xml"), maxCoprocInfo)
	for _, kind := range [][2]string{{"ati_opencl", amdType}, {"intel_gpu_opencl", intelType}, {"other_opencl", ""}} {
		for _, block := range blocks(string(data), kind[0]) {
			if card := openCLRecord(block, kind[1]); card.Name != "" && card.Device >= 0 {
				cards = append(cards, card)
			}
		}
	}
	return cards
}

// RecordedGPUs returns the client's cards of the task's type. For a maker that the client has no name for,
// it returns the task's card alone, or nothing if that cannot be told.
func (d InitData) RecordedGPUs() []RecordedGPU {
	// Old clients give the card's name as the type.
	isOther := func(c RecordedGPU) bool { return c.Type != d.GPUType && c.Name != d.GPUType }
	cards := slices.DeleteFunc(RecordedGPUs(d.BoincDir), isOther)
	if len(cards) == 0 {
		cards = slices.DeleteFunc(slices.Clone(d.recordsInUse), isOther)
		for i := range cards {
			cards[i].Device = d.GPUDevice
		}
	}
	if d.GPUType == amdType || d.GPUType == intelType {
		return cards
	}
	if len(cards) > 1 {
		cards = slices.DeleteFunc(cards, func(c RecordedGPU) bool { return c.openCLIndex >= 0 && c.openCLIndex != d.OpenCLDevice })
	}
	if slices.ContainsFunc(cards, func(c RecordedGPU) bool { return c.Name != cards[0].Name || c.Memory != cards[0].Memory }) {
		return nil
	}
	return cards[:min(len(cards), 1)]
}

// soleGPUs reads init_data.xml's blocks that stand for one card. A block for several describes just the best of them.
func soleGPUs(coprocs string) (cards []RecordedGPU) {
	for _, kind := range [][2]string{{"coproc_ati", amdType}, {"coproc_intel_gpu", intelType}, {"coproc", ""}} {
		for _, block := range blocks(coprocs, kind[0]) {
			openCL, _ := elements(block["coproc_opencl"])
			if card := openCLRecord(openCL, kind[1]); card.Name != "" && block.integer("count", 0) == 1 {
				cards = append(cards, card)
			}
		}
	}
	return cards
}

func openCLRecord(f fields, gpuType string) RecordedGPU {
	return RecordedGPU{
		Type: cmp.Or(gpuType, f["vendor"]), Device: f.integer("device_num", -1),
		Name: f["name"], Memory: uint64(min(f.amount("global_mem_size"), size.Max)),
		openCLIndex: f.integer("opencl_device_index", -1),
	}
}

// blocks returns the children of each whole element of this name. The text around them need not be XML.
func blocks(text, tag string) (found []fields) {
	for _, rest := range strings.Split(text, "<"+tag+">")[1:] {
		if body, _, whole := strings.Cut(rest, "</"+tag+">"); whole {
			children, _ := elements(body)
			found = append(found, children)
		}
	}
	return found
}

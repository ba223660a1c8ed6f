package host

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"allot/gpu"
	"allot/internal/textfile"
	"allot/internal/tomlfile"
)

// Limits of a host file.
const (
	maxFileCPUs = 1 << 20
	maxFileGPUs = 64
)

var (
	topSection = tomlfile.Section{Name: "at the top of the file", Keys: []string{"version", "cpus", "memory", "gpu"}}
	gpuSection = tomlfile.Section{Name: "in [[gpu]]", Keys: []string{"vendor", "name", "memory", "compute_capability", "count"}}
)

// Load reads a file that describes another machine. Its cards have all their memory free.
func Load(path string) (Host, error) {
	data, err := textfile.Read(path, path)
	if err != nil {
		return Host{}, err
	}
	file, top, err := tomlfile.Parse(path, data, topSection, gpuSection)
	if err != nil {
		return Host{}, err
	}
	var h Host
	for _, t := range top.Get("gpu").Tables(gpuSection, maxFileGPUs) {
		h.GPUs = append(h.GPUs, readCards(t)...)
		if len(h.GPUs) > maxFileGPUs {
			t.Fail("the host has more than %d cards; lower count", maxFileGPUs)
		}
	}
	cpus := top.Require("cpus", "8")
	if h.CPUs = cpus.Number(); h.CPUs == 0 || h.CPUs > maxFileCPUs {
		cpus.Fail("cpus is %v; give a number above 0, up to %d", cpus.Raw(), maxFileCPUs)
	}
	h.Memory = readMemory(top)
	h.CPUsSource, h.MemorySource = filepath.Base(path), filepath.Base(path)
	if err := file.Err(); err != nil {
		return Host{}, err
	}
	return h, nil
}

func readCards(t tomlfile.Table) []gpu.Card {
	memory := readMemory(t)
	card := gpu.Card{Name: cmp.Or(t.Get("name").Text(), "unnamed"), TotalMemory: memory, FreeMemory: memory}
	card.Vendor = cmp.Or(strings.ToLower(t.Get("vendor").Text()), gpu.NVIDIA)
	if !slices.Contains([]string{gpu.NVIDIA, gpu.AMD, gpu.Intel}, card.Vendor) {
		t.Get("vendor").Fail(`vendor is %q; give "nvidia", "amd" or "intel"`, card.Vendor)
	}
	capability := t.Get("compute_capability")
	if card.Capability = capability.Capability(); capability.Exists() && card.Vendor != gpu.NVIDIA {
		capability.Fail("only NVIDIA's cards have a compute_capability; remove it")
	}
	count := 1
	if v := t.Get("count"); v.Exists() {
		count = v.Int(0, maxFileGPUs)
	}
	return slices.Repeat([]gpu.Card{card}, count)
}

func readMemory(t tomlfile.Table) uint64 {
	v := t.Require("memory", `"16GiB"`)
	bytes := v.Size()
	if bytes == 0 {
		v.Fail(`memory is 0; give a size such as "16GiB"`)
	}
	return bytes
}

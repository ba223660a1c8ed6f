// Package drm reads what Linux says of AMD's and Intel's cards, in sysfs and in each process's fdinfo.
// It never opens a card, and reads nothing that would wake a sleeping one.
package drm

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/lazy"
)

// Maker is a PCI vendor id.
type Maker string

// The makers whose drivers this package knows.
const (
	AMD   Maker = "1002"
	Intel Maker = "8086"
)

var drivers = map[string]Maker{"amdgpu": AMD, "radeon": AMD, "i915": Intel, "xe": Intel}

// Intel's integrated GPU is at this address on every platform.
const intelIntegratedAddress = "0000:00:02.0"

// Card is one GPU. A figure that the driver does not give is 0.
type Card struct {
	Name       string
	Address    string // such as 0000:03:00.0
	Integrated bool   // it works in the host's main memory
	Memory     uint64
	Free       uint64
	FreeKnown  bool

	driver string
	dir    string   // such as /sys/class/drm/card0
	nodes  []string // its names in /dev/dri
}

// nodeName leaves out the connectors, such as card0-DP-1.
var nodeName = lazy.Regexp(`^(card|renderD)\d+$`)

// Cards lists a maker's cards in PCI order, the integrated ones last. root is the folder that holds sys and proc.
func Cards(root string, maker Maker) (cards []Card) {
	class := filepath.Join(root, "sys/class/drm")
	entries, _ := os.ReadDir(class)
	for _, entry := range entries { // sorted, so each card comes before its render node
		if !nodeName().MatchString(entry.Name()) {
			continue
		}
		dir := filepath.Join(class, entry.Name())
		device := pairs(text(dir, "device/uevent"), "=")
		address := device["PCI_SLOT_NAME"]
		if drivers[device["DRIVER"]] != maker || address == "" {
			continue
		}
		if i := slices.IndexFunc(cards, func(c Card) bool { return c.Address == address }); i >= 0 {
			cards[i].nodes = append(cards[i].nodes, entry.Name())
			continue
		}
		card := Card{Address: address, driver: device["DRIVER"], dir: dir, nodes: []string{entry.Name()}}
		_, model, _ := strings.Cut(strings.ToLower(device["PCI_ID"]), ":")
		card.Name = modelName(root, maker, model, strings.TrimPrefix(text(dir, "device/revision"), "0x"))
		card.Integrated = card.isIntegrated()
		card.readMemory()
		cards = append(cards, card)
	}
	slices.SortFunc(cards, func(a, b Card) int {
		switch {
		case a.Integrated && !b.Integrated:
			return 1
		case b.Integrated && !a.Integrated:
			return -1
		}
		return cmp.Or(cmp.Compare(len(a.Address), len(b.Address)), cmp.Compare(a.Address, b.Address))
	})
	return cards
}

// HasNVIDIADriver reports whether NVIDIA's own kernel module is loaded.
func HasNVIDIADriver(root string) bool {
	_, err := os.Stat(filepath.Join(root, "sys/module/nvidia"))
	return err == nil
}

func (c *Card) isIntegrated() bool {
	if drivers[c.driver] == Intel {
		return c.Address == intelIntegratedAddress
	}
	return text(c.hwmon(), "in1_label") == "vddnb" // only an APU has a northbridge voltage
}

// readMemory reads the driver's own bookkeeping, which does not wake the card.
func (c *Card) readMemory() {
	if c.driver == "xe" && !c.Integrated { // only the driver's first releases have this file
		c.Memory, _ = number(c.dir, "device/tile0/physical_vram_size_bytes")
		return
	}
	c.Memory, _ = number(c.dir, "device/mem_info_vram_total")
	if c.Integrated { // its VRAM is only what the firmware has set aside, and it may borrow main memory
		borrowable, _ := number(c.dir, "device/mem_info_gtt_total")
		c.Memory = max(c.Memory, borrowable)
		return
	}
	c.Free, c.FreeKnown = 0, false
	if used, ok := number(c.dir, "device/mem_info_vram_used"); ok && c.Memory > 0 {
		c.Free, c.FreeKnown = c.Memory-min(used, c.Memory), true
	}
}

// asleep reports whether the card is in runtime suspend. Asking does not wake it.
func (c *Card) asleep() bool {
	return strings.HasPrefix(text(c.dir, "device/power/runtime_status"), "suspend") // or "suspending"
}

// hwmon returns the folder of the whole card's sensors, or nothing. i915 may have one more for each of its parts.
func (c *Card) hwmon() string {
	parent := filepath.Join(c.dir, "device/hwmon")
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if dir := filepath.Join(parent, entry.Name()); text(dir, "name") == c.driver {
			return dir
		}
	}
	return ""
}

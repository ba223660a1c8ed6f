package drm

import (
	"cmp"
	"strconv"
	"strings"
)

// client is one opening of a card. Several descriptors and processes may share it.
type client struct {
	id      string // unique on its card; empty if the driver gives none
	address string // empty if the driver gives none
	// The bytes that it holds on the card, and in main memory.
	onCard, inMain uint64
	engines        map[string]engine
}

// engine is a client's use of one class of engines, such as those that compute.
type engine struct {
	busy     uint64 // in nanoseconds, or in cycles if there is a clock
	clock    uint64 // the cycles that have passed on the card; 0 if the driver counts in nanoseconds
	capacity uint64 // the number of engines in the class
}

// memoryKeys start the names of a region's size, the most exact first. The second is an older name of the first.
var memoryKeys = []string{"drm-resident-", "drm-memory-", "drm-total-"}

// parseClient reads a descriptor's fdinfo, as the kernel's drm-usage-stats describes it.
func parseClient(fdinfo string) client {
	values := pairs(fdinfo, ":")
	for _, region := range []string{"vram", "gtt"} { // amdgpu's names from before there was a standard
		if size, ok := values[region+" mem"]; ok {
			values["drm-memory-"+region] = size
		}
	}
	c := client{id: cmp.Or(values["drm-client-id"], values["pasid"]), address: values["drm-pdev"], engines: map[string]engine{}}
	counted := map[string]bool{}
	for _, prefix := range memoryKeys {
		for key, value := range values {
			if region, ok := strings.CutPrefix(key, prefix); ok && !counted[region] {
				counted[region] = true
				c.addMemory(region, quantity(value))
			}
		}
	}
	for key, value := range values {
		if name, ok := strings.CutPrefix(key, "drm-engine-"); ok && !strings.HasPrefix(name, "capacity-") {
			if _, inCycles := values["drm-total-cycles-"+name]; !inCycles {
				c.engines[name] = engine{quantity(value), 0, quantity(values["drm-engine-capacity-"+name])}
			}
		} else if name, ok := strings.CutPrefix(key, "drm-total-cycles-"); ok {
			c.engines[name] = engine{quantity(values["drm-cycles-"+name]), quantity(value), quantity(values["drm-engine-capacity-"+name])}
		}
	}
	return c
}

func (c *client) addMemory(region string, bytes uint64) {
	switch strings.TrimRight(region, "0123456789") {
	case "vram", "local":
		c.onCard += bytes
	case "gtt", "system":
		c.inMain += bytes
	}
}

var units = map[string]uint64{"": 1, "ns": 1, "kB": 1 << 10, "KiB": 1 << 10, "MiB": 1 << 20}

// quantity reads a number with an optional unit. Anything else is 0.
func quantity(text string) uint64 {
	digits, unit, _ := strings.Cut(text, " ")
	value, err := strconv.ParseUint(digits, 10, 63)
	if scale := units[unit]; err == nil && (scale <= 1 || value < 1<<40) {
		return value * scale
	}
	return 0
}

// shareSince returns how much of the class's time the client used since an earlier look, and what to compare the
// next look with. The kernel lets a count step back for a while, and asks readers to stay with the larger value.
func (e engine) shareSince(before engine, nanoseconds float64) (share float64, next engine) {
	e.busy = max(e.busy, before.busy)
	passed := nanoseconds
	if e.clock > 0 {
		passed = float64(e.clock - min(e.clock, before.clock))
	}
	if passed <= 0 {
		return 0, e
	}
	return float64(e.busy-before.busy) / passed / float64(max(e.capacity, 1)), e
}

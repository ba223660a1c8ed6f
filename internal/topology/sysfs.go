package topology

import (
	"fmt"
	"io/fs"
	"math/big"
	"path"
	"slices"
	"strconv"
	"strings"
)

// fromSysfs describes these CPUs. What sysfs does not say counts as one node of equal cores with one thread each.
func fromSysfs(sysfs fs.FS, ids []int) []CPU {
	read := func(name string) string {
		text, _ := fs.ReadFile(sysfs, name)
		return strings.TrimRight(string(text), "\n\x00") // some kernels end a mask with a NUL
	}
	readOf := func(id int, name string) string { return read(fmt.Sprintf("devices/system/cpu/cpu%d/%s", id, name)) }
	nodes := map[int]int{}
	nodeMasks, _ := fs.Glob(sysfs, "devices/system/node/node[0-9]*/cpumap")
	for _, name := range nodeMasks {
		node, _ := strconv.Atoi(strings.TrimPrefix(path.Base(path.Dir(name)), "node"))
		for _, id := range parseMask(read(name)) {
			nodes[id] = node
		}
	}
	// Intel tells its kinds apart by a list, ARM by capacity, and AMD by top frequency.
	efficiencyCores := ParseList(read("devices/cpu_atom/cpus"))
	cpus, speeds := make([]CPU, len(ids)), map[int]float64{}
	for i, id := range ids {
		cpus[i] = CPU{ID: id, Core: slices.Min(append(parseMask(readOf(id, "topology/thread_siblings")), id)), Node: nodes[id]}
		if speeds[id] = 1; slices.Contains(efficiencyCores, id) {
			speeds[id] = 0.5
		}
	}
	for _, name := range []string{"cpu_capacity", "cpufreq/cpuinfo_max_freq"} {
		scaleSpeeds(speeds, func(id int) string { return readOf(id, name) })
	}
	setKinds(cpus, speeds)
	return cpus
}

// scaleSpeeds multiplies each CPU's speed by its figure. It does nothing if one CPU has none, since that
// CPU would then seem to be of a far slower kind.
func scaleSpeeds(speeds map[int]float64, figureOf func(id int) string) {
	figures := map[int]float64{}
	for id := range speeds {
		figure, _ := strconv.ParseUint(figureOf(id), 10, 64)
		if figure == 0 {
			return
		}
		figures[id] = float64(figure)
	}
	for id, figure := range figures {
		speeds[id] *= figure
	}
}

// parseMask reads a set of CPUs such as "00000001,000000ff". Every kernel has these masks, and old ones
// have no lists beside them.
func parseMask(text string) (ids []int) {
	mask, ok := new(big.Int).SetString(strings.ReplaceAll(text, ",", ""), 16)
	for id := 0; ok && id < mask.BitLen(); id++ {
		if mask.Bit(id) == 1 {
			ids = append(ids, id)
		}
	}
	return ids
}

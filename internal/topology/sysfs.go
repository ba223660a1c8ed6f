package topology

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// fromSysfs describes these CPUs. What sysfs does not say counts as one node of equal cores with one thread each.
func fromSysfs(sysfs fs.FS, ids []int) []CPU {
	list := func(name string) []int {
		text, _ := fs.ReadFile(sysfs, name)
		return ParseList(string(text))
	}
	number := func(name string) float64 {
		text, _ := fs.ReadFile(sysfs, name)
		value, _ := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
		return value
	}
	nodes := map[int]int{}
	nodeLists, _ := fs.Glob(sysfs, "devices/system/node/node[0-9]*/cpulist")
	for _, name := range nodeLists {
		node, _ := strconv.Atoi(strings.TrimPrefix(path.Base(path.Dir(name)), "node"))
		for _, id := range list(name) {
			nodes[id] = node
		}
	}
	efficiencyCores := list("devices/cpu_atom/cpus")
	cpus, speeds := make([]CPU, len(ids)), map[int]float64{}
	for i, id := range ids {
		dir := fmt.Sprintf("devices/system/cpu/cpu%d/", id)
		cpus[i] = CPU{ID: id, Core: slices.Min(append(list(dir+"topology/thread_siblings_list"), id)), Node: nodes[id]}
		// ARM tells its kinds apart by capacity, AMD by top frequency, and Intel by a list.
		speeds[id] = cmp.Or(number(dir+"cpu_capacity"), 1) * cmp.Or(number(dir+"cpufreq/cpuinfo_max_freq"), 1)
		if slices.Contains(efficiencyCores, id) {
			speeds[id] /= 2
		}
	}
	setKinds(cpus, speeds)
	return cpus
}

package topology

import (
	"fmt"
	"math/big"
	"slices"
	"testing/fstest"
)

// machine holds the facts of a recorded sysfs tree, and the answer that Allot should find in it. Sets of
// CPUs are written as lists. The recordings are those of hwloc's tests/hwloc/linux and of util-linux's
// tests/ts/lscpu/dumps.
type machine struct {
	online              string
	core                func(id int) int // its first hardware thread
	nodes               map[int]string
	capacity, kilohertz map[string]int
	efficiencyCores     string
	wantKinds           []string // the fastest first; none if all are alike
}

func alone(id int) int { return id }

var machines = map[string]machine{
	// hwloc's 32intel64-2p8co2t+8ve: two Xeon Silver 4108.
	"xeon": {
		online: "0-31", core: func(id int) int { return id % 16 },
		nodes: map[int]string{0: "0-7,16-23", 1: "8-15,24-31"},
	},
	// util-linux's x86_64-epyc_7451: two sockets with four nodes each.
	"epyc": {
		online: "0-95", core: func(id int) int { return id % 48 }, kilohertz: map[string]int{"0-95": 2300000},
		nodes: map[int]string{
			0: "0-5,48-53", 1: "6-11,54-59", 2: "12-17,60-65", 3: "18-23,66-71",
			4: "24-29,72-77", 5: "30-35,78-83", 6: "36-41,84-89", 7: "42-47,90-95",
		},
	},
	// hwloc's 20em64t-hybrid-1p6c2t+2ca4co1t: a Core i7-1370P. Two of its six large cores are a little faster.
	"hybrid": {
		online: "0-19", nodes: map[int]string{0: "0-19"},
		core: func(id int) int {
			if id < 12 {
				return id &^ 1
			}
			return id
		},
		kilohertz: map[string]int{"0-3,6-7,10-11": 5000000, "4-5,8-9": 5200000, "12-19": 3900000},
		wantKinds: []string{"0-11", "12-19"},
	},
	// util-linux's arm-A510-A710-A715-X3. It has no nodes, and its slowest cores come first.
	"phone": {
		online: "0-7", core: alone,
		capacity:  map[string]int{"0-2": 280, "3-6": 855, "7": 1024},
		kilohertz: map[string]int{"0-2": 2016000, "3-6": 2803200, "7": 3187200},
		wantKinds: []string{"7", "3-6", "0-2"},
	},
	// hwloc's nvidia-dgx-gb10: two kinds of ARM core, with five capacities.
	"gb10": {
		online: "0-19", core: alone, nodes: map[int]string{0: "0-19"},
		capacity:  map[string]int{"0-4": 718, "5-9": 997, "10-14": 731, "15-18": 1017, "19": 1024},
		kilohertz: map[string]int{"0-4,10-14": 2808000, "5-9,15-19": 3900000},
		wantKinds: []string{"5-9,15-19", "0-4,10-14"},
	},
	// hwloc's nvidiagpunumanodes: a POWER9 with four threads a core, cut down by hwloc. Its GPUs are nodes with no CPU.
	"power9": {
		online: "0-15,88-103", core: func(id int) int { return id &^ 3 },
		nodes: map[int]string{0: "0-15", 8: "88-103", 250: "", 251: "", 252: "", 253: "", 254: "", 255: ""},
	},
	// hwloc's 16em64t-4s2c2t-offlines: one core is offline, and two others have lost a thread.
	"offlines": {
		online: "0-1,3-4,6-12,15", nodes: map[int]string{0: "0-15"},
		core: func(id int) int {
			if id == 10 {
				return id
			}
			return id % 8
		},
	},
	// hwloc's 2arm-2c: two equal cores, of which only the first tells its frequency.
	"arm2": {online: "0-1", core: alone, kilohertz: map[string]int{"0": 800000}},
}

// maskFile writes a set of CPUs as sysfs does, in words of 32 bits with the highest first.
func maskFile(ids []int) *fstest.MapFile {
	var mask big.Int
	for _, id := range ids {
		mask.SetBit(&mask, id, 1)
	}
	hex := fmt.Sprintf("%032x", &mask)
	return &fstest.MapFile{Data: fmt.Appendf(nil, "%s,%s,%s,%s\n", hex[:8], hex[8:16], hex[16:24], hex[24:])}
}

func (m machine) sysfs() fstest.MapFS {
	files, online := fstest.MapFS{}, ParseList(m.online)
	for _, id := range online {
		siblings := slices.DeleteFunc(slices.Clone(online), func(other int) bool { return m.core(other) != m.core(id) })
		files[fmt.Sprintf("devices/system/cpu/cpu%d/topology/thread_siblings", id)] = maskFile(siblings)
	}
	for name, values := range map[string]map[string]int{"cpu_capacity": m.capacity, "cpufreq/cpuinfo_max_freq": m.kilohertz} {
		for list, value := range values {
			for _, id := range ParseList(list) {
				files[fmt.Sprintf("devices/system/cpu/cpu%d/%s", id, name)] = &fstest.MapFile{Data: fmt.Appendln(nil, value)}
			}
		}
	}
	for node, list := range m.nodes {
		files[fmt.Sprintf("devices/system/node/node%d/cpumap", node)] = maskFile(ParseList(list))
	}
	if m.efficiencyCores != "" {
		files["devices/cpu_atom/cpus"] = &fstest.MapFile{Data: fmt.Appendln(nil, m.efficiencyCores)}
	}
	return files
}

func (m machine) cpus() []CPU { return fromSysfs(m.sysfs(), ParseList(m.online)) }

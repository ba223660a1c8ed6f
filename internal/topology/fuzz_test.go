package topology

import (
	"slices"
	"testing"
	"testing/fstest"
)

func FuzzCPUList(f *testing.F) {
	for _, text := range []string{"0-3,8\n", "7,1-2,2", "3-1", "0-8191", "1--1", ""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ids := ParseList(text[:min(len(text), 200)])
		set := slices.Compact(slices.Sorted(slices.Values(ids)))
		if again := ParseList(FormatList(ids)); !slices.Equal(again, set) || len(set) > 0 && (set[0] < 0 || set[len(set)-1] >= mostCPUs) {
			t.Fatalf("%v came back as %v", set, again)
		}
	})
}

// Whatever the system says of them, the task's CPUs are each described once, and some are of the fastest kind.
func FuzzTopology(f *testing.F) {
	f.Add("00000000,00000003\n\x00", "2-3\n", "1024\n", "")
	f.Add("-f", "0", "18446744073709551615", "\x00\x00\x00\x00\x30\x00\x00\x00\x00\xff"+string(make([]byte, 22))+"\x03"+string(make([]byte, 15)))
	f.Fuzz(func(t *testing.T, mask, list, speed, records string) {
		ids, sysfs := []int{0, 1, 3}, fstest.MapFS{}
		for name, text := range map[string]string{
			"system/node/node1/cpumap": mask, "system/cpu/cpu1/topology/thread_siblings": mask, "cpu_atom/cpus": list[:min(len(list), 200)],
			"system/cpu/cpu0/cpu_capacity": speed, "system/cpu/cpu1/cpu_capacity": "512", "system/cpu/cpu3/cpu_capacity": speed,
		} {
			sysfs["devices/"+name] = &fstest.MapFile{Data: []byte(text)}
		}
		for _, cpus := range [][]CPU{fromSysfs(sysfs, ids), fromRelations([]byte(records), ids)} {
			isSound := slices.EqualFunc(cpus, ids, func(c CPU, id int) bool {
				return c.ID == id && c.Core >= 0 && c.Core <= id && c.Node >= 0 && c.Kind >= 0 && c.Kind < len(ids)
			})
			if !isSound || !slices.ContainsFunc(cpus, func(c CPU) bool { return c.Kind == 0 }) {
				t.Fatalf("got %+v", cpus)
			}
		}
	})
}

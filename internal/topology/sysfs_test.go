package topology

import (
	"slices"
	"testing"
	"testing/fstest"
)

func (m machine) check(t *testing.T) {
	var want []CPU
	for _, id := range ParseList(m.online) {
		has := func(list string) bool { return slices.Contains(ParseList(list), id) }
		cpu := CPU{ID: id, Core: m.core(id), Kind: max(0, slices.IndexFunc(m.wantKinds, has))}
		for node, list := range m.nodes {
			if has(list) {
				cpu.Node = node
			}
		}
		want = append(want, cpu)
	}
	if got := m.cpus(); !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestRecordedMachinesAreRead(t *testing.T) {
	for name, m := range machines {
		t.Run(name, m.check)
	}
}

func TestIntelsListTellsKindsWhereFrequencyDoesNot(t *testing.T) {
	m := machines["hybrid"]
	m.efficiencyCores = "12-19"
	m.kilohertz = map[string]int{"0-11": 4400000, "12-19": 3800000}
	t.Run("close frequencies", m.check)
	m.kilohertz = nil
	t.Run("no frequencies", m.check)
}

// hwloc's recording 128arm-2pa2n8cluster4co has such masks.
func TestAMaskMayEndWithNUL(t *testing.T) {
	sysfs := machines["xeon"].sysfs()
	mask := sysfs["devices/system/node/node1/cpumap"]
	mask.Data = append(mask.Data, 0)
	if got := fromSysfs(sysfs, []int{8}); got[0].Node != 1 {
		t.Errorf("got %v", got)
	}
}

func TestOnlyTheAllowedCPUsAreDescribed(t *testing.T) {
	got := fromSysfs(machines["hybrid"].sysfs(), []int{13, 19})
	if want := []CPU{{ID: 13, Core: 13}, {ID: 19, Core: 19}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWhatSysfsDoesNotSayCountsAsEqualCores(t *testing.T) {
	garbled := machines["hybrid"].sysfs()
	for _, file := range garbled {
		file.Data = []byte("<unknown>\n")
	}
	for _, sysfs := range []fstest.MapFS{{}, garbled} {
		got := fromSysfs(sysfs, []int{0, 1, 19})
		if want := []CPU{{ID: 0, Core: 0}, {ID: 1, Core: 1}, {ID: 19, Core: 19}}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

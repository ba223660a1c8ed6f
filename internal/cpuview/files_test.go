package cpuview

import (
	"fmt"
	"strings"
	"testing"
)

func x86Block(id, chip, core, threads, cores int) string {
	return fmt.Sprintf("processor\t: %d\nphysical id\t: %d\nsiblings\t: %d\ncore id\t\t: %d\ncpu cores\t: %d\nflags\t\t: avx2\n\n", id, chip, threads, core, cores)
}

func TestCPUInfoKeepsTheShownCPUsAndCountsThemForEachChip(t *testing.T) {
	var host strings.Builder
	for id := range 16 { // two chips of four cores; the second threads follow all the first
		host.WriteString(x86Block(id, id/4%2, id%4, 8, 4))
	}
	want := x86Block(1, 0, 1, 3, 2) + x86Block(2, 0, 2, 3, 2) + x86Block(5, 1, 1, 1, 1) + x86Block(10, 0, 2, 3, 2)
	if got := narrowCPUInfo(host.String(), []int{10, 1, 2, 5}); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestCPUInfoKeepsWhatIsAboutTheWholeHost(t *testing.T) {
	const first, second, board = "processor\t: 0\nCPU part\t: 0xd08\n\n", "processor\t: 1\nCPU part\t: 0xd08\n\n", "Revision\t: c03114\n"
	if got := narrowCPUInfo(first+second+board, []int{1}); got != second+board {
		t.Errorf("got:\n%s", got)
	}
}

func TestStatKeepsTheShownCPUs(t *testing.T) {
	const total, rest = "cpu  9 9\n", "ctxt 5\nbtime 7\n"
	const host = total + "cpu0 1 1\ncpu1 2 2\ncpu2 3 3\n" + rest
	if got := narrowStat(host, []int{2, 0}); got != total+"cpu0 1 1\ncpu2 3 3\n"+rest {
		t.Errorf("got:\n%s", got)
	}
	if got := narrowStat(host, []int{17, 2}); got != total+"cpu0 1 1\ncpu1 2 2\n"+rest {
		t.Errorf("where a container has renumbered the CPUs, got:\n%s", got)
	}
}

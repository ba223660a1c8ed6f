package cgroup

import (
	"testing"

	"allot/internal/proc"
	"allot/internal/testkit"
)

// A step that ends well must not be taken for one that has outgrown its limit.
func TestSharedPagesCountOnceWhileTheirProcessesEnd(t *testing.T) {
	const shared, family = 100e6, 9
	for range 5 {
		tree, err := proc.NewTree("ending")
		testkit.Check(t, err)
		app := testkit.FakeApp(t)
		_, err = tree.Start(proc.Spec{Path: app, Args: []string{app, "alloc", "100", "fork", "8", "[", "pause", "]", "pause"}}, proc.Birthplace{})
		testkit.Check(t, err)
		testkit.WaitFor(t, "the forks", func() bool { tree.Refresh(); return len(tree.List()) == family })
		processes, result := tree.List(), make(chan memoryReading, 1)
		go func() {
			for _, p := range processes {
				p.Kill()
			}
		}()
		var most uint64
		testkit.WaitFor(t, "the family to end", func() bool {
			measureMemory(processes, memoryReading{resident: family * shared}, result)
			most = max(most, (<-result).private)
			tree.Reap()
			tree.Refresh()
			return len(tree.List()) == 0
		})
		if most > 1.1*shared {
			t.Fatalf("%.0f shared bytes counted as %d", shared, most)
		}
	}
}

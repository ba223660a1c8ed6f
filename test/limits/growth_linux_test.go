package limits

import (
	"flag"
	"fmt"
	"os/exec"
	"testing"

	"github.com/dustin/go-humanize"

	"allot/internal/testkit"
)

var growth = flag.Bool("growth", false, "print what each input costs at its usual size, and at ten times that")

var growing = []struct {
	name  string
	usual int
	setup
}{
	{"files that inputs matches", 10_000, inputFiles},
	{"units of a persistent queue", 10_000, finishedUnits},
	{"units that fail", 10_000, failedUnits},
	{"files that a checkpoint pattern matches", 1000, checkpointFiles},
	{"megabytes of a progress log", 10, logMegabytes},
	{"files of an image", 5000, imageFiles},
	{"layers of an image", 25, imageLayers},
	{"files of an app, released", 20, appFiles},
	{"files of an app, rehearsed", 20, rehearsedFiles},
	{"plan classes of a project", 100, planClasses},
	{"tasks in the client's state", 5000, queuedTasks},
	{"results in a summary", 10_000, archivedResults},
}

// TestGrowth prints a table, and fails only if a command does. The CPU time is that of Allot and all its
// children, and the memory is the peak resident size of the largest of those processes.
func TestGrowth(t *testing.T) {
	if !*growth {
		t.Skip("only with -growth: it measures, and checks no figure")
	}
	// A child of this test would inherit the test's own peak, so a small process must start Allot.
	timer, err := exec.LookPath("time")
	testkit.Need(t, err == nil, "install GNU time")
	fmt.Println("| input | usual size | CPU seconds | peak memory | ten times | CPU seconds | peak memory |\n|---|---|---|---|---|---|---|")
	for _, c := range growing {
		t.Run(c.name, func(t *testing.T) {
			var seconds [2]float64
			var megabytes [2]int
			for i, n := range []int{c.usual, 10 * c.usual} {
				f := newFolder(t)
				figures := t.TempDir() + "/figures"
				f.under = []string{timer, "-o", figures, "-f", "%U %S %M"}
				f.accepts(c.setup(f, n)...)
				var user, system float64
				var kibibytes int
				_, err := fmt.Sscan(f.read(figures), &user, &system, &kibibytes)
				testkit.Check(t, err)
				seconds[i], megabytes[i] = user+system, kibibytes*1024/1e6
			}
			fmt.Printf("| %s | %s | %.2f | %d MB | %s | %.2f | %d MB |\n", c.name,
				humanize.Comma(int64(c.usual)), seconds[0], megabytes[0], humanize.Comma(int64(10*c.usual)), seconds[1], megabytes[1])
		})
	}
}

package launch

import (
	"fmt"
	"os"

	"allot/internal/proc"
)

// CountGaps lists what this host does not let Allot hide. The first call tries each thing, and must
// come from the goroutine that reaps.
func CountGaps() (gaps []CountGap) {
	if err := checkView(); err != nil {
		remedy := "allow this user to make user namespaces; Ubuntu forbids that with kernel.apparmor_restrict_unprivileged_userns"
		if os.Geteuid() == 0 {
			remedy = "run as another user, or let the container mount"
		}
		gaps = append(gaps, CountGap{fmt.Sprintf("this host does not let Allot change a program's view of /proc and /sys (%v), so these "+
			"still count all its CPUs: sysconf, /proc/cpuinfo, C++'s hardware_concurrency, Node's os.cpus(), Python 2, and Python with -I, -E or -S", err), remedy})
	}
	if err := proc.CheckPinning(); err != nil {
		gaps = append(gaps, CountGap{fmt.Sprintf("this host does not let Allot choose a program's CPUs (%v), so these still count "+
			"all of them: sched_getaffinity, Java, Node's availableParallelism(), and without OMP_NUM_THREADS also nproc and OpenMP", err),
			"allow that in the sandbox or container that Allot runs in"})
	}
	return gaps
}

package launch

import (
	"errors"
	"fmt"

	"allot/internal/proc"
)

// CountGaps lists what this host does not let Allot hide.
func CountGaps() []CountGap {
	const remedy = "give such a program its number with ${threads}"
	gaps := []CountGap{{"Windows cannot hide CPUs from GetSystemInfo and GetLogicalProcessorInformation, so these still count all " +
		"of them: Visual C++'s hardware_concurrency, Node's os.cpus(), psutil, and Python with -I or -E", remedy}}
	if err := proc.CheckPinning(); err != nil {
		gaps = append(gaps, CountGap{fmt.Sprintf("this host does not let Allot choose a program's CPUs (%v), so these also count "+
			"all of them: GetProcessAffinityMask, Go's NumCPU, Java and .NET", err), remedy})
	}
	return gaps
}

func checkView() error { return errors.ErrUnsupported }

func withView(spec proc.Spec, _ []int) proc.Spec { return spec }

// RunStage is for Linux, where a copy of Allot stands between fork and exec.
func RunStage([]string) (status int, isStage bool) { return 0, false }

func needsView([]int) bool { return false }

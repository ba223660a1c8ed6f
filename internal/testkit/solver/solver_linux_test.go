package solver

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"allot/internal/testkit"
)

func solve(t *testing.T, args ...string) Result {
	t.Helper()
	output, err := exec.Command(Program(t), args...).Output()
	testkit.Check(t, err)
	return Parse(t, string(output))
}

// The benchmark compares sweeps at different widths, so a sweep must be the same work at each.
func TestTheAnswerIsTheSameAtAnyWidth(t *testing.T) {
	narrow := solve(t, "-t", "1", "-n", "9")
	for _, threads := range []int{2, 3} {
		wide := solve(t, "-t", strconv.Itoa(threads), "-n", "9")
		if wide.Threads != threads || wide.Sweeps != 9 || wide.Temperature != narrow.Temperature {
			t.Errorf("%d threads gave %+v, and one %+v", threads, wide, narrow)
		}
	}
	if longer := solve(t, "-t", "1", "-n", "10"); longer.Temperature <= narrow.Temperature {
		t.Errorf("another sweep did not warm the plate: %+v after %+v", longer, narrow)
	}
}

func TestItSizesItselfByTheHost(t *testing.T) {
	online, err := exec.Command("getconf", "_NPROCESSORS_ONLN").Output()
	testkit.Check(t, err)
	if r := solve(t, "-s", "0.01"); strconv.Itoa(r.Threads) != strings.TrimSpace(string(online)) || r.Seconds < 0.01 {
		t.Errorf("with %s CPUs it gave %+v", online, r)
	}
}

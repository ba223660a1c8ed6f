package science

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"allot/internal/testkit"
)

const counts = "line_buffered = true\nprogress_pattern = 'step (?P<done>\\d+)'\nprogress_total = 100\n"

// The program prints step N after N-1 seconds, and its buffer would first be full at step 41. So the first
// step that the client sees shows how late progress is, by the program's own clock. A stall of the machine makes
// it late too, but then Allot has not been sending statuses without it.
func TestPrintfShowsAsProgressAtOnce(t *testing.T) {
	for _, stdout := range []string{"", "stdout = 'out'"} {
		s := newSlot(t)
		s.Poll = time.Second // as the real client
		printer := testkit.CProgram(t, "ALLOT_TEST_PRINTER", "internal/testkit/printer")
		s.Write("job.toml", fmt.Sprintf("[[step]]\ncommand = ['%s', '100', '1']\n%s%s", printer, counts, stdout))
		began, task := time.Now(), s.Start()
		first := task.AwaitStatus("progress", func(status testkit.Status) bool { return status.Fraction > 0 })
		t.Logf("with %q, the client had step %.0f %v after it started the task", stdout, 100*first.Fraction, first.At.Sub(began))
		without := slices.IndexFunc(task.Statuses(), func(status testkit.Status) bool { return status.Fraction > 0 })
		if first.Fraction > 0.025 && without >= 2 {
			t.Errorf("with %q, the first progress is step %.0f, after %d statuses", stdout, 100*first.Fraction, without)
		}
	}
}

func TestFortranIsLineBufferedToo(t *testing.T) {
	s := newSlot(t)
	s.Write("job.toml", fmt.Sprintf("[[step]]\ncommand = ['%s']\nstdout = 'out'\n%s", compile(t, "gfortran", "gfortran", "steps.f90"), counts))
	s.Start().AwaitStatus("progress", func(status testkit.Status) bool { return status.Fraction == 0.25 })
}

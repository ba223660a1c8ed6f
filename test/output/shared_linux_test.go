package output

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"allot/internal/testkit"
)

func (s slot) expectRows(file string, want ...string) {
	s.t.Helper()
	if got := slices.Sorted(strings.Lines(s.Read(file))); strings.Join(got, "") != strings.Join(want, "\n")+"\n" {
		s.t.Errorf("%s holds %q", file, s.Read(file))
	}
	if s.Exists("allot_unit_output") {
		s.t.Error("the units' own files are left")
	}
}

func TestAKilledUnitLeavesNoHalfRow(t *testing.T) {
	t.Parallel()
	for name, interrupt := range map[string]func(*testkit.Task){
		"a quit":          func(task *testkit.Task) { task.Quit() },
		"Allot is killed": func(task *testkit.Task) { task.Inner().Signal(syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.job(queue(3, "printf ${unit},; if test ${unit} = 1; then echo >half; "+await("go")+"; fi; echo end"), "stdout = 'all.csv'")
			task := s.Start()
			s.Await("half")
			interrupt(task)
			task.Wait()
			s.AwaitClean()
			if got := s.Read("all.csv"); got != "0,end\n" {
				t.Errorf("between the runs the file holds %q", got)
			}
			s.Write("go", "")
			s.expectExit(s.Start(), 0)
			s.expectRows("all.csv", "0,end", "1,end", "2,end")
			expectMention(t, s.Stderr(), "dropped 2 bytes")
		})
	}
}

func TestUnitsShareAFileRowByRow(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, keys string }{
		"a retry":         {"printf ${unit},; mkdir tried${unit} 2>/dev/null && kill -9 $$; echo end", ""},
		"two at once":     {"printf ${unit},; echo >began${unit}; " + await("began0") + "; " + await("began1") + "; echo end", "cpu = 0.5"},
		"with its stderr": {"printf ${unit}, >&2; mkdir tried${unit} 2>/dev/null && exit 1; echo end", "stderr = 'all.csv'"},
		// The second unit lasts until the first one's child is done.
		"a child ends the row": {
			"printf ${unit},; if test ${unit} = 0; then (" + await("began") + "; echo end; echo >written) & else echo >began; " + await("written") + "; echo end; fi", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.job(queue(2, c.script), "stdout = 'all.csv'", c.keys)
			s.expectExit(s.Start(), 0)
			s.expectRows("all.csv", "0,end", "1,end")
		})
	}
}

func TestAFailedUnitsLastWordsOutliveItsDroppedOutput(t *testing.T) {
	s := newSlot(t)
	s.job(queue(1, "echo the-cause >&2; exit 3"), "stdout = 'all.csv'\nstderr = 'all.csv'\nretries = 0")
	s.Start().Wait()
	expectMention(t, s.Stderr(), "| the-cause", "dropped 10 bytes that unit 0 wrote for all.csv")
}

// Many programs print their errors on stdout. The retries use up the log's room for dropped output.
func TestTheLogQuotesWhatAFailedUnitPrinted(t *testing.T) {
	s := newSlot(t)
	s.job(queue(30, "if mkdir tried${unit}; then echo first-cause; else echo last-cause; fi; exit 3"), "stdout = 'all.csv'\nretries = 1\ncpu = 0.25")
	s.Start().Wait()
	expectMention(t, s.Stderr(), `ending with "first-cause\n"`, `ending with "last-cause\n"`)
}

func TestUnitsThatRunUntilTheTimeLimitKeepTheirWholeRows(t *testing.T) {
	s := newSlot(t)
	s.job("[[step]]\ntime_limit = 3\n[step.workers]\nunits = 2\ncpu = 0.5\nstdout = 'all.csv'",
		`command = ['sh', '-c', 'echo ${unit},end; printf half; exec sleep 1000']`)
	s.expectExit(s.Start(), 0)
	s.expectRows("all.csv", "0,end", "1,end")
	expectMention(t, s.Stderr(), "dropped 4 bytes that unit 1")
}

func TestUnitsWriteStraightToAFileThatCannotWait(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"checkpoint_file = 'saved'", "progress_file = 'all.csv'"} {
		t.Run(key, func(t *testing.T) {
			s := newSlot(t)
			s.job("[[step]]", key, "[step.workers]\nunits = 1\nstdout = 'all.csv'", `command = ['sh', '-c', 'echo row; cp all.csv seen']`)
			s.expectExit(s.Start(), 0)
			s.expectRows("seen", "row")
		})
	}
}

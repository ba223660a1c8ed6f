package sandbox

import (
	"archive/zip"
	"io/fs"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

// oldFilter knows no call from Linux 5.1 on, and leaves out the older ones that Allot can do without.
// It must answer clone3 with an error, or the C library could start no thread.
func oldFilter(answer uint32) denial {
	return filter(calls(unknown, unix.SYS_CLONE3), callsFrom(answer, unix.SYS_PIDFD_SEND_SIGNAL),
		calls(answer, unix.SYS_PERF_EVENT_OPEN, unix.SYS_KCMP, unix.SYS_TIMERFD_CREATE, unix.SYS_SETPRIORITY,
			unix.SYS_SCHED_SETATTR, unix.SYS_SCHED_GETATTR, unix.SYS_SCHED_SETAFFINITY, unix.SYS_COPY_FILE_RANGE))
}

func underEachAnswer(t *testing.T, test func(*testing.T, slot, uint32)) {
	t.Parallel()
	for name, answer := range map[string]uint32{"trap": trap, "kill": kill, "refuse": refuse} {
		t.Run(name, func(t *testing.T) { test(t, newSlot(t, testkit.Signals), answer) })
	}
}

func TestATaskRunsUnderAFilterThatKnowsNoOptionalCall(t *testing.T) {
	underEachAnswer(t, func(t *testing.T, s slot, answer uint32) {
		oldFilter(answer)(s)
		s.Init.NCPUs = 0.1
		// It spins to the end, since a busy machine could spread a fixed amount so thinly that it fits the grant.
		s.job(testkit.Family + "threads 1 [ spin inf ] await go")
		s.Favour()
		task := s.Start()
		s.awaitMembers(testkit.FamilySize + 1)
		testkit.WaitFor(t, "the task to be throttled", func() bool { return s.Ledger.Interruptions() > 0 })
		s.expectSuspension(task)
		s.Write("go", "")
		s.expectEnd(task, 0, "done")
		s.expectLog("does not let Allot use a pidfd", "does not let Allot use a timerfd")
	})
}

func (s slot) linkArchive(name string) {
	var archive strings.Builder
	writer := zip.NewWriter(&archive)
	for _, entry := range []string{"folder/", "folder/tool"} {
		header := &zip.FileHeader{Name: entry}
		header.SetMode(0o755 | header.Mode()&fs.ModeDir)
		_, err := writer.CreateHeader(header)
		testkit.Check(s.t, err)
	}
	testkit.Check(s.t, writer.Close())
	s.Write(s.Link(name, name), archive.String())
}

func TestArchivesWorkUnderAFilterThatKnowsNoOptionalCall(t *testing.T) {
	underEachAnswer(t, func(t *testing.T, s slot, answer uint32) {
		oldFilter(answer)(s)
		s.linkArchive("input.zip")
		s.linkArchive("env.zip")
		result := s.Link("result", "result_1")
		s.job("hold env/folder/tool 0 hold folder/tool 0 write out yes",
			"[[unpack]]\narchive = 'input.zip'",
			"[[unpack]]\narchive = 'env.zip'\ninto = 'env'\ncache = true",
			"[zip_output]\narchive = 'result'\npatterns = ['^out$']")
		if s.expectEnd(s.Start(), 0, "done"); !s.Exists(result) {
			t.Error("there is no result")
		}
	})
}

func TestAFilterThatKillsForANeededCallIsNamed(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]uint32{"trap": trap, "kill": kill} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t, testkit.Signals)
			filter(calls(answer, unix.SYS_SYSINFO))(s)
			s.job(testkit.Family + "rest inf")
			exit := s.Start().Wait()
			if status, message, _ := s.Finish(); exit.Code != 206 || status != 206 || !strings.Contains(message, "seccomp filter") {
				t.Errorf("exit %+v, and the finish file has %d and %q", exit, status, message)
			}
			s.AssertClean()
		})
	}
}

// Go's os/exec, which runs the command, makes calls that such a filter does not know.
func TestASetupCommandThatAFilterPreventsNamesTheFilter(t *testing.T) {
	s := newSlot(t, testkit.Signals)
	oldFilter(trap)(s)
	s.linkArchive("env.zip")
	s.job("exit 0", "[[unpack]]\narchive = 'env.zip'\ninto = 'env'\nsetup = ['true']")
	s.expectEnd(s.Start(), 1, "failed")
	s.expectLog("unpacking env.zip failed", "seccomp filter forbids")
}

func TestAProgramThatTheFilterKillsIsToldApartFromACrash(t *testing.T) {
	s := newSlot(t, testkit.Signals)
	filter(calls(kill, unix.SYS_SETSID))(s)
	s.job("setsid")
	s.Start().Wait()
	s.expectLog("was killed by SIGSYS, as this host's seccomp filter forbids")
}

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"allot/internal/testkit"
)

// A subject is one of Allot's back ends, the stock wrapper, or an earlier Allot under the signals back end.
type subject string

const (
	signals = subject(testkit.Signals)
	stock   = subject("stock")
	earlier = subject("earlier")
)

// subjects lists those that this host and the flags allow.
func subjects() (all []subject) {
	for _, name := range *backends {
		if testkit.Backend(name).Available() {
			all = append(all, subject(name))
		}
	}
	if *stockPath != "" {
		all = append(all, stock)
	}
	return all
}

// slot prepares a job.xml with a step for each fakeapp script. Like the real client, the stand-in
// starts the wrapper at nice 10 and reads its messages once a second.
func (who subject) slot(t *trial, grant float64, scripts ...string) (s *testkit.Slot) {
	switch who {
	case stock:
		s = testkit.NewSlot(t, testkit.Signals)
		s.Program, s.Args = *stockPath, nil
	case earlier:
		s = testkit.NewSlot(t, testkit.Signals)
		s.Program = *earlierPath
	default:
		s = testkit.NewSlot(t, testkit.Backend(who))
		s.Program = *allotPath
	}
	s.Init.NCPUs, s.Prelude, s.Poll = grant, "nice 10", time.Second
	s.SpendPaceNotices()
	job := "<job_desc>\n"
	for _, script := range scripts {
		job += fmt.Sprintf("<task><application>%s</application><command_line>%s</command_line></task>\n", testkit.FakeApp(t), script)
	}
	s.Write("job.xml", job+"</job_desc>\n")
	return s
}

// privateCopy copies a program to where any user can run it, and no other process shares its pages.
func privateCopy(t *trial, program string) string {
	copied := filepath.Join(testkit.TempDir(t), filepath.Base(program))
	t.output(exec.Command("install", program, copied)) // our own open file would make a start fail with ETXTBSY
	return copied
}

// output runs a command to its end.
func (t *trial) output(command *exec.Cmd) string {
	var complaints strings.Builder
	command.Stderr = &complaints
	out, err := command.Output()
	if err != nil {
		t.Fatalf("cannot run %s: %v\n%s", command, err, &complaints)
	}
	return strings.TrimSpace(string(out))
}

func awaitMembers(t *trial, s *testkit.Slot, count int) {
	testkit.WaitFor(t, "the app to start", func() bool {
		t.sleep(0)
		return len(s.Ledger.Members()) >= count
	})
}

// stampStart has the process that is about to become the wrapper leave the time in the ledger.
func stampStart(s *testkit.Slot) {
	s.Env = []string{"FAKEAPP_LEDGER=" + s.Ledger.Path}
	s.Prelude += " rest 0.1" // lets the kernel settle after the move into the slot's cgroups
}

// awaitSuccess waits as long as the part may last.
func awaitSuccess(t *trial, task *testkit.Task) {
	for !task.Exited() {
		t.sleep(20 * time.Millisecond)
	}
	if exit := task.Wait(); exit.Code != 0 {
		t.Fatalf("the task ended with %+v", exit)
	}
}

// useTOML replaces a slot's job with one that only Allot can run.
func useTOML(t *trial, s *testkit.Slot, job string) {
	testkit.Check(t, os.RemoveAll(s.Path("job.xml")))
	s.Write("job.toml", job)
}

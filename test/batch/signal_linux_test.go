// Package batch_test stops a job in the two ways that schedulers do.
package batch_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"allot/internal/testkit"
)

// The app notes every SIGTERM, and its save lasts until the test ends it.
const job = `grace = "40s"
[[step]]
command = ["sh", "app.sh"]
`

const app = `trap 'echo TERM >>signals' TERM
test -f saved && exit
echo >started
until test -f signals -a -f go; do sleep 0.05; done
echo >saved
`

func TestTheAppGetsOneSIGTERM(t *testing.T) {
	const outerOnly, appFirst, appLast = "only the first process is signalled", "all are, the app first", "all are, the app last"
	for _, name := range []string{outerOnly, appFirst, appLast} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := testkit.NewSlot(t, testkit.Signals)
			// A job script. Without the client's files, the slot is a plain folder.
			s.Program, s.Args = "/bin/sh", []string{"-c", "rm init_data.xml boinc_mmap_file; exec " + testkit.Allot(t) + " run"}
			s.Env = []string{"SLURM_JOB_ID=7", "SLURM_CPUS_PER_TASK=1"}
			s.Write("job.toml", job)
			s.Write("app.sh", app)
			task := s.Start()
			s.Await("started")
			inner := task.Inner()
			var main testkit.Process
			for _, p := range s.Processes() {
				if p.Parent == inner.PID && p.Args[len(p.Args)-1] == "app.sh" {
					main = p
				}
			}
			if main.PID == 0 {
				t.Fatalf("the app is not among %v", s.Processes())
			}
			// Allot waits only 200 ms for the rest of a broadcast, so it is stopped until it has been sent its part.
			inner.Signal(syscall.SIGSTOP)
			testkit.WaitFor(t, "Allot to stop", func() bool { p, _ := testkit.Inspect(inner.PID); return p.State == "T" })
			for _, p := range map[string][]testkit.Process{
				outerOnly: {task.Outer()}, appFirst: {main, inner, task.Outer()}, appLast: {task.Outer(), inner},
			}[name] {
				p.Signal(syscall.SIGTERM)
			}
			if name == appFirst {
				s.Await("signals") // or the shell would take a second signal and this one for the same
			}
			inner.Signal(syscall.SIGCONT)
			testkit.WaitFor(t, "Allot to hear", func() bool { return strings.Contains(s.Stderr(), "got SIGTERM") })
			time.Sleep(time.Second) // for a signal from Allot to show
			if name == appLast {
				if s.Exists("signals") {
					t.Error("Allot signalled the app, though the scheduler was signalling every process")
				}
				main.Signal(syscall.SIGTERM)
			}
			s.Await("signals")
			if name == outerOnly {
				time.Sleep(time.Second) // for a second one to show
			}
			s.Write("go", "")

			if exit := task.Wait(); exit != (testkit.Exit{Code: 143}) {
				t.Errorf("Allot ended with %+v", exit)
			}
			if got := s.Read("signals"); got != "TERM\n" || !s.Exists("saved") {
				t.Errorf("the app got %q; saved: %v", got, s.Exists("saved"))
			}
			s.AssertClean()
			if exit := s.Start().Wait(); exit.Code != 0 {
				t.Errorf("the requeued job ended with %+v", exit)
			}
			for _, want := range []string{"Slurm's SLURM_CPUS_PER_TASK", "continuing an interrupted run"} {
				if !strings.Contains(s.Stderr(), want) {
					t.Errorf("the log lacks %q", want)
				}
			}
		})
	}
}

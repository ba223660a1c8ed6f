package campaign

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"allot/internal/testkit"
)

// trial takes one task through a scenario, as its client and as the source of its faults.
type trial struct {
	*testkit.Slot
	t      *testing.T
	job    job
	random *rand.Rand
	gate   *gate

	run      *testkit.Task // the latest
	arrivals <-chan arrival
	waiting  []arrival // what the latest run's programs have reported
	logged   int       // the length of the log when that run started

	trickles     []string // of the runs before it
	struck       []kind
	cacheDamaged bool
	mayRetry     bool // as in result
	// Processes of an earlier run may be left until a later one gets as far as sweeping.
	mayHaveLeftovers         bool
	startedOnTornCheckpoints bool // the latest run did
}

var hasUserNamespaces = sync.OnceValue(func() bool { return exec.Command("unshare", "-rm", "true").Run() == nil })

// newTrial prepares a task for its first run.
func newTrial(t *testing.T, j job, downloads map[string]string, s scenario, random *rand.Rand) *trial {
	testkit.Need(t, !j.image || hasUserNamespaces(), "install util-linux and allow user namespaces")
	r := &trial{Slot: testkit.NewSlot(t, s.Backend), t: t, job: j, random: random}
	r.Init.NCPUs, r.Poll = s.Grant, 50*time.Millisecond
	r.Init.NoPriorityChange = true // at the lowest priority a busy machine starves the programs
	for name, data := range downloads {
		r.Write(filepath.Join(r.ProjectDir, name), data)
	}
	if s.Before == damagedCache {
		r.fillCache(downloads)
	}
	j.fillSlot(r.Slot, j.toml(t), downloads)
	r.gate = newGate(t, r.Slot)
	r.harm(s.Before)
	return r
}

func play(t *testing.T, j job, downloads map[string]string, s scenario, random *rand.Rand) result {
	r := newTrial(t, j, downloads, s, random)
	r.Killable = len(s.Faults) > 0 && s.Faults[0].Kind == killClient
	r.start()
	r.Killable = false
	for i, f := range s.Faults {
		next := j.lastPoint() // the task cannot finish before the last blow
		if i+1 < len(s.Faults) {
			next = s.Faults[i+1].Point
		}
		if !r.takeAim(f, next) || !r.strike(f, next) {
			break
		}
	}
	return r.finish()
}

func (r *trial) finish() result {
	r.gate.moveTo(r.job.lastPoint() + 1)
	return r.result(r.run.Wait())
}

// fillCache runs an earlier task in the slot.
func (r *trial) fillCache(downloads map[string]string) {
	r.job.fillSlot(r.Slot, r.job.fillerTOML(r.t), downloads)
	rename := func(init testkit.InitData) string { return strings.ReplaceAll(init.XML(), "unit_1", "earlier") }
	if exit := r.StartWithInit(rename).Wait(); exit.Code != 0 || !r.Exists("boinc_finish_called") {
		r.t.Fatalf("the task that fills the cache ended with %+v", exit)
	}
	testkit.Check(r.t, os.RemoveAll(r.Dir))
	r.Init.CPUTime = 0
}

func (r *trial) start() {
	if r.run != nil {
		r.trickles = append(r.trickles, r.run.Trickles()...)
	}
	r.arrivals, r.waiting, r.logged = listen(r.t, r.Slot), nil, len(r.Stderr())
	r.startedOnTornCheckpoints = r.hasOnlyTornCheckpoints()
	r.run = r.Start()
}

func (r *trial) note(k kind) { r.struck = append(r.struck, k) }

// await waits for a condition, and returns false if the run ends first.
func (r *trial) await(what string, condition func() bool) bool {
	testkit.WaitFor(r.t, what, func() bool { return condition() || r.run.Exited() })
	return !r.run.Exited()
}

// awaitProgram returns a program that waits at the gate, or false if the run ends first.
func (r *trial) awaitProgram() (testkit.Process, bool) {
	for deadline := time.Now().Add(testkit.Patience); !r.run.Exited(); {
		for _, a := range r.waiting {
			if a.point < r.gate.at {
				continue
			}
			if p, alive := testkit.Inspect(a.pid); alive {
				return p, true
			}
		}
		select {
		case a := <-r.arrivals:
			r.waiting = append(r.waiting, a)
		case <-time.After(100 * time.Millisecond):
			if time.Now().After(deadline) {
				r.t.Fatalf("no program has come to point %d in %v", r.gate.at, testkit.Patience)
			}
		}
	}
	return testkit.Process{}, false
}

// takeAim waits until the task has come as far as the fault is aimed. It returns false if the run ends first.
func (r *trial) takeAim(f fault, next int) bool {
	if f.Aim == atEnd {
		f.Point = next
	}
	r.gate.moveTo(f.Point)
	if f.Aim == atStart {
		return r.await("the run's first line", func() bool { return len(r.Stderr()) > r.logged })
	}
	if _, ok := r.awaitProgram(); !ok {
		return false
	}
	if f.AfterTrickle && !r.await("a trickle", func() bool { return len(r.trickles)+len(r.run.Trickles()) > 0 }) {
		return false
	}
	return !f.Suspended || r.tell(suspend, r.run.Suspend)
}

// tell sends a message, which has struck once the task has read it.
func (r *trial) tell(k kind, send func()) bool {
	if send(); !r.await("the task to read a message", r.run.Delivered) {
		return false
	}
	r.note(k)
	return true
}

// strike deals a blow, and starts the next run if that ends this one. It returns false if the task is over.
func (r *trial) strike(f fault, next int) bool {
	switch f.Kind {
	case regrant:
		r.changeGrant()
		return r.tell(regrant, r.run.Reread)
	case suspend:
		defer r.run.Resume()
		defer r.gate.moveTo(next)
		return r.tell(suspend, r.run.Suspend)
	case killProgram:
		program, ok := r.awaitProgram()
		if ok && slices.ContainsFunc(r.Processes(), func(p testkit.Process) bool { return p.PID == program.PID }) {
			program.Kill()
			r.waiting = slices.DeleteFunc(r.waiting, func(a arrival) bool { return a.pid == program.PID })
			r.mayRetry = r.job.retries > 0 && (slices.Contains(program.Args, "unit") || slices.Contains(program.Args, "serve"))
			r.note(killProgram)
		}
		return ok
	}
	return r.endRun(f, next)
}

func (r *trial) endRun(f fault, next int) bool {
	// The search for the inner process is slow, so it comes before the gate opens.
	var inner testkit.Process
	if f.Kind == killInner || f.Kind == killBoth || f.Kind == shutDown {
		if !r.await("the inner process", func() bool { inner = r.inner(); return inner.PID != 0 }) {
			return false
		}
	}
	switch f.Aim {
	case afterGate:
		r.gate.moveTo(next)
	case atEnd:
		r.gate.moveTo(next + 1)
	}
	if time.Sleep(f.Delay); r.run.Exited() {
		return false
	}
	r.deal(f.Kind, inner)
	exit := r.run.Wait()
	if f.Kind == killClient {
		r.AwaitClean()
	}
	// The client starts a task again that has died of one of these signals, or has left no finish file.
	restarts := exit.Signal == syscall.SIGKILL || exit.Signal == syscall.SIGTERM
	if !restarts && (exit.Code != 0 || r.Exists("boinc_finish_called")) {
		return false
	}
	if !r.Exists("boinc_finish_called") {
		r.note(f.Kind)
	}
	hasty := f.Kind == killOuter && f.Hasty && f.Then == ""
	if r.mayHaveLeftovers = r.mayHaveLeftovers || f.Kind == killBoth || hasty; !r.mayHaveLeftovers {
		r.AwaitClean()
	}
	r.harm(f.Then)
	r.start()
	return true
}

func (r *trial) inner() testkit.Process {
	for _, p := range r.Processes() {
		if p.Parent == r.run.PID && p.Args[0] == "allot:task" {
			return p
		}
	}
	return testkit.Process{}
}

func (r *trial) deal(k kind, inner testkit.Process) {
	outer := r.run.Outer()
	switch k {
	case quit:
		r.run.Quit()
	case terminate:
		outer.Signal(syscall.SIGTERM)
	case shutDown:
		// Allot comes first. On a busy machine this test could take longer between two signals than Allot waits for its own.
		others := slices.DeleteFunc(r.Processes(), func(p testkit.Process) bool { return p.PID == outer.PID || p.PID == inner.PID })
		for _, p := range append([]testkit.Process{outer, inner}, others...) {
			p.Signal(syscall.SIGTERM)
		}
	case killOuter:
		outer.Kill()
	case killInner:
		inner.Kill()
	case killBoth:
		outer.Signal(syscall.SIGSTOP) // or it would clean up after the inner one
		inner.Kill()
		outer.Kill()
	case killClient:
		r.run.KillClient()
	}
}

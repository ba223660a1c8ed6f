package testkit

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Task is one start of a slot's program, and the client that talks to it.
type Task struct {
	*client
	PID int

	slot    *Slot
	command *exec.Cmd
	exited  chan struct{}
}

// Exit is how a task ended. Code is -1 after a signal.
type Exit struct {
	Code   int
	Signal syscall.Signal
}

// WriteInit rewrites init_data.xml from s.Init, and tells nobody.
func (s *Slot) WriteInit() { s.Write("init_data.xml", s.Init.XML()) }

// Start does what the client does to start or restart a task. The arguments follow s.Args.
func (s *Slot) Start(args ...string) *Task {
	s.t.Helper()
	return s.StartWithInit(InitData.XML, args...)
}

// Prepare sets the slot up as Start does, and starts nothing. Of the Task, only the client works.
func (s *Slot) Prepare() *Task {
	s.Init.clientPID = os.Getpid()
	s.WriteInit()
	s.Write("stderr.txt", s.Stderr())
	return &Task{client: newClient(s), slot: s}
}

// StartWithInit is Start with init_data.xml as render gives it.
func (s *Slot) StartWithInit(render func(InitData) string, args ...string) *Task {
	s.t.Helper()
	s.starts++
	Check(s.t, os.RemoveAll(s.Path("boinc_temporary_exit")))
	task := &Task{client: newClient(s), slot: s, exited: make(chan struct{})}
	s.Init.clientPID = os.Getpid()
	if s.Killable {
		gate := filepath.Join(s.root, fmt.Sprint("start-", s.starts))
		task.launch(slices.Concat([]string{"await", gate, "fork", "1", "["}, s.launcher(args), []string{"]", "wait"}))
		s.Init.clientPID = task.PID
		s.Write("init_data.xml", render(s.Init))
		s.Write(gate, "")
		task.PID = s.awaitChild(s.Init.clientPID, "").PID
	} else {
		s.Write("init_data.xml", render(s.Init))
		task.launch(s.launcher(args))
	}
	go func() {
		defer close(task.exited)
		stop := task.serve(s.Poll)
		_ = task.command.Wait() // the status is in ProcessState
		stop()
	}()
	s.t.Cleanup(func() {
		if !task.Exited() && s.t.Failed() {
			s.t.Logf("still running: %v", s.Processes())
		}
		s.killAll()
		<-task.exited
	})
	return task
}

// launcher returns the fakeapp verbs that set a process up and turn it into the task.
func (s *Slot) launcher(args []string) (verbs []string) {
	for _, f := range s.fences {
		verbs = append(verbs, "write", filepath.Join(f.leaf, "cgroup.procs"), "0")
	}
	verbs = append(verbs, strings.Fields(s.Prelude)...)
	if s.uid != os.Getuid() {
		verbs = append(verbs, "user", strconv.Itoa(s.uid))
	}
	// Set this late, so that a Killable client stays out of the ledger.
	verbs = append(verbs, "setenv", "FAKEAPP_LEDGER", s.Ledger.Path)
	program := s.Program
	if program == "" {
		program = Allot(s.t)
	}
	return slices.Concat(verbs, []string{"exec", program}, s.Args, args)
}

func (task *Task) launch(verbs []string) {
	s := task.slot
	stderr, err := os.OpenFile(s.Path("stderr.txt"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	Check(s.t, err)
	s.give(stderr.Name())
	task.command = exec.Command(FakeApp(s.t), verbs...)
	task.command.Dir, task.command.Stderr = s.Dir, stderr
	task.command.Env = append(os.Environ(), s.Env...)
	// A wrapper that signals its own process group must not hit the tests.
	task.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	Check(s.t, task.command.Start())
	Check(s.t, stderr.Close())
	task.PID = task.command.Process.Pid
}

func (s *Slot) awaitChild(parent int, name string) (child Process) {
	s.t.Helper()
	WaitFor(s.t, fmt.Sprintf("a child %s of process %d", name, parent), func() bool {
		for _, child = range s.Processes() {
			if child.Parent == parent && child.Args[0] == cmp.Or(name, child.Args[0]) {
				return true
			}
		}
		return false
	})
	return child
}

// Outer returns the process that the client started.
func (task *Task) Outer() Process { return Process{PID: task.PID} }

// Inner waits for Allot's second process and returns it.
func (task *Task) Inner() Process {
	task.slot.t.Helper()
	return task.slot.awaitChild(task.PID, "allot:task")
}

// KillClient kills the client of a Killable slot, which stops its heartbeats too.
func (task *Task) KillClient() {
	Check(task.slot.t, SignalChild(task.command.Process, syscall.SIGKILL))
	<-task.exited
}

// Exited reports whether the task has ended and the client has read its last status.
func (task *Task) Exited() bool {
	select {
	case <-task.exited:
		return true
	default:
		return false
	}
}

// Wait waits for the task to end. As the client does, it notes the CPU time to restart from.
func (task *Task) Wait() Exit {
	s := task.slot
	s.t.Helper()
	if task.hangs() {
		for _, p := range s.Processes() {
			if p.Args[0] == "allot:task" {
				p.Signal(syscall.SIGABRT) // it prints its goroutines to stderr.txt
				time.Sleep(Patience / 40)
			}
		}
		s.t.Fatalf("the task has not ended, nor advanced by a tenth, in %v", Patience)
	}
	if len(task.Statuses()) > 0 {
		s.Init.CPUTime = task.Last().CheckpointCPU
	}
	status := task.command.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return Exit{Code: -1, Signal: status.Signal()}
	}
	return Exit{Code: status.ExitStatus()}
}

// hangs waits for the task to end, and gives up after a spell of Patience in which it has advanced by less than a tenth.
func (task *Task) hangs() bool {
	const leastAdvance = 0.1
	for {
		before := task.Last().Fraction
		select {
		case <-task.exited:
			return false
		case <-time.After(Patience):
			if task.Last().Fraction < before+leastAdvance {
				return true
			}
		}
	}
}

// AwaitStatus waits until the latest status meets a condition, and returns it.
func (task *Task) AwaitStatus(what string, condition func(Status) bool) (last Status) {
	task.slot.t.Helper()
	WaitFor(task.slot.t, what, func() bool {
		exited := task.Exited()
		last = task.Last()
		met := !last.At.IsZero() && condition(last)
		if !met && exited {
			task.slot.t.Fatalf("the task ended before %s; its last status was %q", what, last.Text)
		}
		return met
	})
	return last
}

// AwaitStatuses waits for so many more statuses, and returns the last. That lets the task's own clock run,
// about a second for each, however slow the machine is.
func (task *Task) AwaitStatuses(count int) Status {
	task.slot.t.Helper()
	count += len(task.Statuses())
	task.AwaitStatus("more statuses", func(Status) bool { return len(task.Statuses()) >= count })
	return task.Last()
}

// Reread rewrites init_data.xml from the slot's Init and tells the task.
func (task *Task) Reread() {
	task.slot.WriteInit()
	task.Send("<reread_app_info/>")
}

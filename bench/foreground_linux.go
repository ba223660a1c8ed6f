package main

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"allot/internal/cgroupfs"
	"allot/internal/testkit"
	"allot/internal/testkit/solver"
)

// The lengths of the foreground's windows. A new process may let the task have one turn, however low
// its priority, and a short window beside the task would overstate that.
const secondsBeside, secondsAlone = 0.8, 0.15

// A desktop runs the volunteer's own programs, at normal priority.
type desktop struct {
	// ownSession gives them an autogroup of their own, and so the same claim on the CPUs as all tasks together.
	ownSession bool
}

// foreground measures the volunteer's programs beside a task that is granted every CPU and keeps them busy.
func foreground(t *trial) {
	t.run("same group", func(t *trial) { desktop{}.compare(t, 30, 85*time.Second) })
	if autogroupsApply() {
		t.run("own group", func(t *trial) { desktop{ownSession: true}.compare(t, 3, 20*time.Second) })
	}
}

// autogroupsApply reports whether the kernel groups our children by session. It does so only in the top cpu cgroup.
func autogroupsApply() bool {
	if count("/proc/sys/kernel/sched_autogroup_enabled", "") != 1 {
		return false
	}
	if top, own, ok := cgroupfs.Own("cpu"); ok {
		return own == top
	}
	top, own, _ := cgroupfs.Own("")
	return own == top || !strings.Contains(field(top+"/cgroup.subtree_control", "")+" ", "cpu ")
}

func (d desktop) compare(t *trial, most int, budget time.Duration) {
	for round := range rounds(most, budget) {
		t.run("alone", d.alone)
		inTurn(t, turns(round, thisAllot, earlierAllot, stockWrapper, noWrapper), d.beside)
	}
}

// alone shows whether the host is idle. On a busy one a task would seem to cost the foreground nothing.
func (d desktop) alone(t *trial) {
	d.wake(t)
	_, share := d.work(t, secondsAlone)
	t.add("share", share)
}

// beside compares a window beside the task with the mean of one just before it and one just after it.
func (d desktop) beside(t *trial, how starter) {
	before, _ := d.work(t, secondsAlone)

	s := how.slot(t, hostCPUs, strings.Fields(fmt.Sprintf("%s fork %d [ spin inf ] wait", testkit.FakeApp(t), hostCPUs))...)
	s.Poll = time.Second // as the real client, or the stand-in itself would disturb the foreground
	task := s.Start()
	awaitMembers(t, s, hostCPUs)
	t.sleep(50 * time.Millisecond) // the wrapper finishes its start
	priority, err := unix.SchedGetAttr(s.Ledger.Members()[0].PID, 0)
	testkit.Check(t, err)
	woken := time.Now()
	d.wake(t)
	if busy := s.Ledger.RanSince(woken); busy != hostCPUs {
		t.Fatalf("only %d of the task's %d workers ran", busy, hostCPUs)
	}
	rate, share := d.work(t, secondsBeside)
	if task.Exited() {
		t.Fatal("the task has ended")
	}
	for _, p := range s.Processes() {
		p.Kill()
	}
	s.AwaitClean()

	after, _ := d.work(t, secondsAlone)
	t.add("speed", rate/((before+after)/2))
	t.add("share", share)
	t.add("nice", float64(priority.Nice))
	if priority.Policy == unix.SCHED_IDLE {
		t.add("SCHED_IDLE", 1)
	}
}

// work keeps every CPU busy with a solver of one thread. It returns their sweeps a second, and the share of
// a CPU that each got. With a CPU left idle, the windows alone would gain from what CPUs share, such as a core.
func (d desktop) work(t *trial, seconds float64) (rate, share float64) {
	commands, outputs := make([]*exec.Cmd, hostCPUs), make([]strings.Builder, hostCPUs)
	for i := range commands {
		commands[i] = d.command(t, solver.Program(t), "-t", "1", "-s", fmt.Sprint(seconds))
		commands[i].Stdout = &outputs[i]
		testkit.Check(t, commands[i].Start())
	}
	for i, command := range commands {
		testkit.Check(t, command.Wait())
		result := solver.Parse(t, outputs[i].String())
		rate += float64(result.Sweeps) / result.Seconds
		share += result.CPU / result.Seconds / hostCPUs
	}
	return rate, share
}

// wake records how late a sleeping program gets a CPU.
func (d desktop) wake(t *trial) {
	const sleeps = 150
	sleeper := testkit.CProgram(t, "ALLOT_TEST_SLEEPER", "bench/sleeper")
	for line := range strings.SplitSeq(t.output(d.command(t, sleeper, strconv.Itoa(sleeps))), "\n") {
		late, err := strconv.ParseFloat(line, 64)
		testkit.Check(t, err)
		t.add("late µs", late)
	}
}

func (d desktop) command(t *trial, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.ctx, program, args...)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: d.ownSession}
	return command
}

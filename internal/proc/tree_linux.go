package proc

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Tree is every process that descends from this one. We are a subreaper, so none can leave it.
// One goroutine must make all calls.
type Tree struct {
	mark        string
	spawners    map[priority]*spawner
	lastFamily  Family
	leaders     map[int]Family          // by pid, the processes that Start started and Reap has not collected
	groups      map[int]Family          // the process groups that we made and that may still have members
	isOurOrphan func(pid int) bool      // of a process that we have adopted; see NewTree
	stops       map[Family]*stopRequest // of the families that have a StopRule, or have been asked to stop

	members []*member // ancestors before their descendants
	byPID   map[int]*member
	hidden  hiddenProcesses
	held    bool

	pids        pidWatch
	fullWalkAt  time.Time
	memberEnded bool // the last walk found that a process had ended, so its parent's CPU time has changed
	childless   bool // Reap found no child and Start has made none since, so there are none to list
	account     account
}

// NewTree makes this process the reaper of all its descendants. It may already have children, if a
// shell became this process by exec. Those and their orphans are no part of the tree.
func NewTree(mark string) (*Tree, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("cannot become a subreaper, which needs Linux 3.4: %w", err)
	}
	isOurOrphan := func(int) bool { return true }
	if hasChildren() {
		for _, pid := range childLister()(os.Getpid(), unknownThreads) {
			outsiders[pid] = true
		}
		isOurOrphan = newBirthmark().isOn
	}
	return &Tree{
		mark: mark, isOurOrphan: isOurOrphan, pids: newPIDWatch(readLastPID()), spawners: map[priority]*spawner{},
		stops: map[Family]*stopRequest{}, leaders: map[int]Family{}, groups: map[int]Family{}, byPID: map[int]*member{},
	}, nil
}

func hasChildren() bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) != unix.ECHILD
}

// Reap collects every child that has ended, and returns the exits of those that Start started.
func (t *Tree) Reap() []Exit { return t.reap(anyChild) }

const anyChild = -1

func (t *Tree) reap(child int) (exits []Exit) {
	for { // one SIGCHLD can stand for many exits
		var status syscall.WaitStatus
		var usage syscall.Rusage
		pid, err := syscall.Wait4(child, &status, syscall.WNOHANG|syscall.WALL, &usage)
		if err != nil || pid == 0 {
			t.childless = child == anyChild && err == syscall.ECHILD
			return exits
		}
		if outsiders[pid] {
			delete(outsiders, pid)
			continue
		}
		t.account.reaped += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		m := t.byPID[pid]
		if m != nil {
			t.forget(m)
		}
		if family, ok := t.leaders[pid]; ok {
			delete(t.leaders, pid)
			exits = append(exits, exitOf(family, status, m))
		}
	}
}

// exitOf describes a leader's end. The member is nil if no walk saw it.
func exitOf(family Family, status syscall.WaitStatus, m *member) Exit {
	if status.Signaled() {
		return Exit{Family: family, Signal: status.Signal()}
	}
	return Exit{Family: family, Code: status.ExitStatus(), Heeds: m != nil && m.handlesSIGTERM}
}

func (t *Tree) forget(m *member) {
	m.gone = true
	delete(t.byPID, m.PID)
}

// Count walks the whole tree, and returns how many processes of these families are left.
func (t *Tree) Count(scope Scope) (count int) {
	t.walk(readAll)
	for _, m := range t.members {
		if scope(m.family) {
			count++
		}
	}
	return count
}

// Size returns the processes and threads that the last walk found.
func (t *Tree) Size() (processes, threads int) {
	for _, m := range t.members {
		threads += m.threads
	}
	return len(t.byPID), threads
}

// List returns the processes that the last walk found.
func (t *Tree) List() []Info {
	list := make([]Info, 0, len(t.members))
	for _, m := range t.members {
		if _, leader := t.leaders[m.PID]; !m.gone {
			list = append(list, Info{m.Identity, m.family, leader, m.name, m.cpu, m.resident, m.faults})
		}
	}
	return list
}

package proc

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A walk visits every known process of the task and reads its CPU clock, which is one system call.
// A status file costs twenty times as much, and a list of children about as much for each thread.
// A throttled task is walked some fifteen times a second, so a policy says which of those to read.
type policy int

const (
	readStale   policy = iota // the status of each process for which statusIsStale
	readChanged               // the status of each process that has run since its status was read
	readAll                   // every status and every list of children; only this finds new processes
)

// fullWalkEvery bounds how long a process can go unseen if the watch on new pids misses it.
const fullWalkEvery = 10 * time.Second

// Refresh brings the tree up to date, and reports whether any process has run since the last walk.
func (t *Tree) Refresh() (active bool) { return t.refresh(readChanged) }

// Glance is a cheaper Refresh. Sizes, and the CPU time of a child that was born and reaped
// between two walks, can be out of date by up to statusMaxAge.
func (t *Tree) Glance() (active bool) { return t.refresh(readStale) }

func (t *Tree) refresh(p policy) (active bool) {
	active = t.walk(p)
	// The time of a process that has ended passes to its parent, which the walk had already read.
	if t.memberEnded {
		t.walk(readAll)
	}
	return active
}

// walk follows the policy, but reads everything if a process of the task may have begun or ended.
func (t *Tree) walk(p policy) (active bool) {
	now := time.Now()
	newPIDs := t.pids.advance(lastPID(), now)
	if p == readAll || t.memberEnded || now.Sub(t.fullWalkAt) > fullWalkEvery || t.mayInclude(newPIDs) {
		p, t.fullWalkAt, t.memberEnded = readAll, now, false
		t.hidden.pids = nil
	}

	childrenOf, known := childLister(), len(t.members)
	if p == readAll && !t.childless {
		t.adoptAll(childrenOf(os.Getpid(), unknownThreads), nil, now)
	}
	stoppedForWalk := false
	// The list grows as children are found. A parent is read before its children, so a child that is
	// reaped during the walk can be missing from this walk's CPU total, but is never in it twice.
	for i := 0; i < len(t.members); i++ {
		m := t.members[i]
		active = t.visit(m, p, now) || active
		if p == readAll && !m.gone {
			t.adoptAll(childrenOf(m.PID, m.threads), m, now)
		}
		if !stoppedForWalk && t.forksOutrunWalk(i, len(t.members)-known) {
			stoppedForWalk = true
			t.signalGroups(Everyone, syscall.SIGSTOP)
		}
	}
	t.members = slices.DeleteFunc(t.members, func(m *member) bool { return m.gone })
	t.dropEmptyGroups()
	t.dropStopRequests()
	if stoppedForWalk && !t.held {
		t.signalGroups(Everyone, syscall.SIGCONT)
	}
	return active
}

// visit updates one member, or forgets it if it has ended. It reports whether it has run since the last walk.
func (t *Tree) visit(m *member, p policy, now time.Time) (ran bool) {
	if m.gone {
		return false
	}
	before := m.cpu
	if m.update(p, now) {
		return m.cpu != before
	}
	t.account.noteEnded(m, t.byPID[m.parent])
	t.forget(m)
	t.memberEnded = true
	return true
}

// forksOutrunWalk recognises a fork bomb. Unless the task is stopped, a bomb takes the CPU from
// the walk, and adds processes faster than the walk can read them.
func (t *Tree) forksOutrunWalk(visited, found int) bool {
	const many = 256
	if found > many {
		return true
	}
	// New processes are found late if their parents are far down the list, so ask the kernel now and then.
	return visited > 0 && visited%many == 0 && t.Forks() > many/4
}

// adoptAll adds those of a process's children that are new. A nil parent stands for this process.
func (t *Tree) adoptAll(children []int, parent *member, now time.Time) {
	for _, pid := range children {
		if t.byPID[pid] != nil || outsiders[pid] {
			continue
		}
		s, err := readStat(pid)
		if err != nil {
			t.hidden.note(pid)
			continue
		}
		if !t.isSelfOrMember(s.parent) {
			continue // it ended after it was listed, and the pid may be a stranger's by now
		}
		if _, isLeader := t.leaders[pid]; parent == nil && !isLeader && !t.isOurOrphan(pid) {
			continue // an outsider's orphan, which came to us because we are a subreaper
		}
		m := &member{Identity: Identity{pid, s.start}, stat: s, family: t.familyOf(pid, s.group, parent), foundAt: now}
		t.members, t.byPID[pid] = append(t.members, m), m
	}
}

func (t *Tree) isSelfOrMember(pid int) bool { return t.byPID[pid] != nil || pid == os.Getpid() }

// familyOf tells which of the started programs a new process descends from, by the best evidence it has.
func (t *Tree) familyOf(pid, group int, parent *member) Family {
	if family, ok := t.leaders[pid]; ok {
		return family
	}
	if family, ok := t.groups[group]; ok {
		return family
	}
	if parent != nil {
		return parent.family
	}
	if number, ok := strings.CutPrefix(markOf(pid), t.mark+"."); ok {
		family, _ := strconv.Atoi(number)
		return Family(family)
	}
	return Unclaimed
}

// dropEmptyGroups forgets process groups with no member left, since the kernel may give their numbers to strangers.
func (t *Tree) dropEmptyGroups() {
	inUse := map[int]bool{}
	for _, m := range t.members {
		inUse[m.group] = true
	}
	for group := range t.groups {
		if _, hasLeader := t.leaders[group]; !hasLeader && !inUse[group] {
			delete(t.groups, group)
		}
	}
}

package proc

import (
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A parent can see that its child is stopped, and shells, debuggers and "script" act on that. So a pause
// stops a parent before its children, and continues it after them.
const (
	// How long we wait for a parent to stop. If it has not at a Hold, its children run on until the next one.
	parentStopsWithin = 10 * time.Millisecond
	// Children run on for at most this long, since the cap must hold.
	longestReprieve = 250 * time.Millisecond
	// A traced process that has used this much CPU time in a pause has not been held by its debugger.
	tracedRunsOn = 30 * time.Millisecond
)

// pauseRecord is what pauses have done to one process.
type pauseRecord struct {
	stopped      bool          // it has had a stop signal of its own in this pause
	since        time.Time     // when this pause first spared it; zero if it has not
	cpuAtSince   time.Duration // its CPU clock then
	releasedAt   time.Time
	echoes       bool // it has been seen to stop itself after a pause
	parentMaySee bool // it had to be stopped in a way that its parent or debugger can notice
}

// Hold stops the processes that the last walk found, and those that they were forking. Call it again
// when Refresh finds activity: a process outside our groups may have forked meanwhile, or been spared.
func (t *Tree) Hold(sig syscall.Signal) {
	t.held = true
	// A stray can fork between the walk and its signal, so walk again while the host has new pids.
	const rounds = 4
	for range rounds {
		if strays := t.stopKnown(sig); strays == 0 || t.Forks() == 0 {
			return
		}
		t.Refresh()
	}
}

// stopKnown stops the processes that the last walk found, and returns how many are strays.
func (t *Tree) stopKnown(sig syscall.Signal) (strays int) {
	t.signalGroups(Everyone, sig)
	parents := parentWatch{deadline: time.Now().Add(parentStopsWithin)}
	for _, m := range t.members {
		stray := t.isStray(m)
		if stray {
			strays++
		}
		if stray && t.spare(m, &parents) {
			continue
		} else if stray {
			m.pause.stopped = true
			m.signal(sig)
		}
		if crowd := 2 * runtime.NumCPU(); m.threads > crowd && !m.gone && runnableOnHost() > crowd {
			m.hastenStop(sig)
		}
	}
	return strays
}

// spare reports whether a stray must do without a stop signal for now, so that its parent does not notice the pause.
func (t *Tree) spare(m *member, parents *parentWatch) bool {
	parent, record := t.byPID[m.parent], &m.pause
	if parent == nil || record.stopped {
		return false
	}
	if record.since.IsZero() {
		record.since = time.Now()
		record.cpuAtSince, _ = cpuClock(m.PID)
	}
	var spared bool
	switch {
	case m.group == parent.group && !parent.pause.sparedNow(): // job control and gdb give a child a group of its own
		return false
	case t.byPID[tracerOf(m.PID)] != nil:
		// A debugger reports SIGSTOP and SIGCONT as events. But a traced thread waits for its debugger at
		// any signal, and ours is stopped. SIGURG does nothing by default, and debuggers pass it in silence.
		if spared = m.cpu-record.cpuAtSince < tracedRunsOn; spared {
			parents.hasStopped(parent)
			m.signalThreads(syscall.SIGURG)
		}
	case parents.hasStopped(parent):
		return false
	default:
		spared = time.Since(record.since) < longestReprieve
	}
	record.parentMaySee = record.parentMaySee || !spared
	return spared
}

func (r pauseRecord) sparedNow() bool { return !r.since.IsZero() && !r.stopped }

// mayEcho is also true in a process's first pause, when nothing is known of it.
func (r pauseRecord) mayEcho() bool { return r.echoes || r.releasedAt.IsZero() }

// parentWatch waits for parents to stop, within one deadline for all.
type parentWatch struct {
	deadline time.Time
	stopped  []*member
}

func (w *parentWatch) hasStopped(parent *member) bool {
	for !slices.Contains(w.stopped, parent) {
		// A parent that is on its way out of wait(2) would still pick up its child's stop.
		if s, err := readStat(parent.PID); err != nil || (s.state != 'R' && s.state != 'S') {
			w.stopped = append(w.stopped, parent)
		} else if !parent.pause.sparedNow() && time.Now().Before(w.deadline) {
			nap()
		} else {
			return false
		}
	}
	return true
}

// nap is far shorter than time.Sleep, which takes a millisecond.
func nap() {
	length := unix.NsecToTimespec(int64(100 * time.Microsecond))
	_ = unix.Nanosleep(&length, nil)
}

// signalThreads sends sig to each thread of the process.
func (m *member) signalThreads(sig syscall.Signal) {
	for _, tid := range m.listThreads() {
		_ = unix.Tgkill(m.PID, tid, sig) // it may have ended
	}
}

// Release lets the processes that the last walk found run again.
func (t *Tree) Release() {
	t.held = false
	now := time.Now()
	var watched []*member
	for _, m := range slices.Backward(t.members) {
		// One that was spared may have had its group's signal just before it left the group.
		if t.isStray(m) && (!m.pause.sparedNow() || m.state == 'T') {
			m.signal(syscall.SIGCONT)
			if parent := t.byPID[m.parent]; parent != nil && parent.group != m.group && parent.pause.mayEcho() {
				watched = append(watched, parent)
			}
		}
		m.pause.stopped, m.pause.since, m.pause.releasedAt = false, time.Time{}, now
	}
	t.signalGroups(Everyone, syscall.SIGCONT)
	for _, parent := range watched {
		parent.continueIfItEchoes(now.Add(parentStopsWithin))
	}
}

// continueIfItEchoes watches a parent as it takes the news of its child's pause. "script" then stops
// itself, and it never hears of the child's end if that comes before it runs again.
func (m *member) continueIfItEchoes(deadline time.Time) {
	for ; time.Now().Before(deadline); nap() {
		if s, err := readStat(m.PID); err != nil || s.state != 'R' {
			if s.state == 'T' {
				m.answerEcho(time.Now())
			}
			return
		}
	}
}

func (m *member) answerEcho(now time.Time) {
	m.pause.echoes, m.pause.releasedAt = true, now
	m.signal(syscall.SIGCONT)
}

// Held reports whether Hold is in force.
func (t *Tree) Held() bool { return t.held }

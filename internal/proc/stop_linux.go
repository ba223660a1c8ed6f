package proc

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// stopRequest is how one family is asked to save, and how far that has come.
type stopRequest struct {
	StopRule
	signal syscall.Signal
	asked  map[Identity]bool // those that have had the signal, but for the leader
	// launched is what a launcher had started at the last look. It is nil before the first.
	launched map[Identity]bool
	// leaderAsked says that the process which Start started has had the signal.
	leaderAsked bool
}

func newStopRequest(rule StopRule) *stopRequest {
	return &stopRequest{StopRule: rule, signal: cmp.Or(unix.SignalNum("SIG"+rule.Signal), syscall.SIGTERM)}
}

// Terminate sends the stop signal to the one process that Start started, if it is still there. For a launcher
// it must be called again and again: the launcher gets the signal only once its programs have ended.
func (t *Tree) Terminate(family Family) {
	for pid, f := range t.leaders {
		if f != family {
			continue
		}
		request := t.stopRequestOf(family)
		if request.Launcher && (request.leaderAsked || t.askLaunched(family, request)) {
			return
		}
		request.leaderAsked = true
		_ = syscall.Kill(pid, request.signal) // an unreaped child keeps its pid
	}
}

func (t *Tree) stopRequestOf(family Family) *stopRequest {
	if t.stops[family] == nil {
		t.stops[family] = newStopRequest(StopRule{})
	}
	return t.stops[family]
}

// askLaunched signals the programs that a launcher has started, each once, and reports whether any is left.
//
// Those that can catch the signal get it first, and their own children go on working for them. The rest would
// only die, and mpirun answers the death of one rank by killing all. So they get it afterwards, the innermost first.
func (t *Tree) askLaunched(family Family, request *stopRequest) (anyLeft bool) {
	launched := t.stillLaunched(family, request)
	var others []*member
	isParent, isAboveCatcher, isSaving := map[int]bool{}, map[int]bool{}, map[int]bool{}
	for _, m := range slices.Backward(launched) {
		isParent[m.parent] = true
		isAboveCatcher[m.parent] = isAboveCatcher[m.parent] || isAboveCatcher[m.PID] || m.catches(request.signal)
	}
	for _, m := range launched {
		switch isWrapper := isAboveCatcher[m.PID] && isShell(m.PID); {
		case isSaving[m.parent]:
			isSaving[m.PID] = true
		case isPartOfLauncher(m.name):
		case request.asked[m.Identity] || m.catches(request.signal) && !isWrapper:
			isSaving[m.PID] = true
			request.ask(m)
		default:
			others = append(others, m)
		}
	}
	for _, m := range others {
		if len(isSaving) == 0 && !isParent[m.PID] {
			request.ask(m)
		}
	}
	return len(isSaving)+len(others) > 0
}

// stillLaunched lists a family without its leader. The list is empty once all that the last look found
// have ended, since a launcher that starts one program after another must get its own signal then.
func (t *Tree) stillLaunched(family Family, request *stopRequest) (launched []*member) {
	t.walk(readAll)
	before := request.launched
	request.launched = map[Identity]bool{}
	for _, m := range t.members {
		_, isLeader := t.leaders[m.PID]
		if hasEnded := m.state == 'Z' && m.threads <= 1; m.family == family && !isLeader && !hasEnded {
			launched = append(launched, m)
			request.launched[m.Identity] = true
		}
	}
	if before != nil && !slices.ContainsFunc(launched, func(m *member) bool { return before[m.Identity] }) {
		return nil
	}
	return launched
}

func (r *stopRequest) ask(m *member) {
	if r.asked == nil {
		r.asked = map[Identity]bool{}
	}
	if !r.asked[m.Identity] {
		r.asked[m.Identity] = true
		m.signal(r.signal)
	}
}

// isShell helps to tell a wrapper script from the program in it. A shell catches SIGINT, and with an EXIT
// trap other signals too, but it does not pass them on.
func isShell(pid int) bool {
	program, _ := os.Readlink(procPath(pid, "exe"))
	return slices.Contains([]string{"sh", "dash", "bash", "zsh", "ksh", "ksh93", "tcsh", "busybox"}, filepath.Base(program))
}

// isPartOfLauncher knows the processes that Open MPI, MPICH and Intel MPI put between mpirun and the ranks.
// They catch signals, but answer them by killing the ranks.
func isPartOfLauncher(name string) bool {
	return slices.Contains([]string{"orterun", "orted", "prterun", "prte", "prted", "pmi_proxy"}, name) ||
		strings.HasPrefix(name, "mpirun") || strings.HasPrefix(name, "mpiexec") || strings.HasPrefix(name, "hydra_")
}

// TerminateRest asks the processes to end that Terminate did not. None gets the same signal twice, since
// many programs then give up saving.
func (t *Tree) TerminateRest(scope Scope) {
	t.walk(readAll)
	hasLeader := map[Family]bool{}
	for _, family := range t.leaders {
		hasLeader[family] = true
	}
	for _, m := range t.members {
		if !scope(m.family) {
			continue
		}
		request := t.stopRequestOf(m.family)
		_, isLeader := t.leaders[m.PID]
		switch wasAsked := request.asked[m.Identity] || isLeader && request.leaderAsked; {
		case !hasLeader[m.family] && (wasAsked || request.ChildrenWork):
			request.ask(m)
		case !wasAsked || request.signal != syscall.SIGTERM: // with the leader still there, the grace is over
			m.signal(syscall.SIGTERM)
		}
	}
	for family, request := range t.stops {
		request.leaderAsked = request.leaderAsked || scope(family)
	}
}

// dropStopRequests forgets the families that have ended.
func (t *Tree) dropStopRequests() {
	if len(t.stops) == 0 {
		return
	}
	lives := map[Family]bool{}
	for _, family := range t.leaders {
		lives[family] = true
	}
	for _, m := range t.members {
		lives[m.family] = true
	}
	for family := range t.stops {
		if !lives[family] {
			delete(t.stops, family)
		}
	}
}

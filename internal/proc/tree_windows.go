package proc

import (
	"cmp"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

// Tree is every process in one Job Object, with a nested job for each family. One goroutine must
// make all calls.
type Tree struct {
	mark       string
	job        Job
	families   map[Family]*family
	lastFamily Family
	members    map[int]*member
	holds      Hold
	waits      waitEstimator

	walked      accounting    // as of the last walk
	endedCPU    time.Duration // last seen on processes that have gone
	describedAt time.Time
}

// family lasts until its last process has ended. Till then the leader's handle keeps its pid, which
// names the console process group, from being given out again.
type family struct {
	job    Job
	pid    uint32
	leader windows.Handle
	reaped bool
	stop   stopRequest
}

type member struct {
	Info
	handle    windows.Handle
	threads   int
	suspended bool
}

// NewTree makes an empty tree, which ends with this process.
func NewTree(mark string) (*Tree, error) {
	job, err := newJob()
	if err != nil {
		return nil, err
	}
	return &Tree{mark: mark, job: job, families: map[Family]*family{}, members: map[int]*member{}}, nil
}

// Job returns the Job Object that holds the whole tree.
func (t *Tree) Job() Job { return t.job }

// Reap returns the exits of the processes that Start started.
func (t *Tree) Reap() (exits []Exit) {
	for number, f := range t.families {
		if f.reaped || !hasEnded(f.leader) {
			continue
		}
		var code uint32
		_ = windows.GetExitCodeProcess(f.leader, &code) // our handle has every right
		f.reaped = true
		exit := Exit{Family: number, Code: int(code), Heeds: f.stop.watched()}
		if code == uint32(windows.STATUS_CONTROL_C_EXIT) {
			exit.Code, exit.Signal = 0, syscall.SIGINT
		} else if endedByShutdown(code) { // no fault of the program's, so the task must run again
			exit.Code, exit.Signal = 0, syscall.SIGTERM
			noteShutdown()
		}
		exits = append(exits, exit)
	}
	return exits
}

// Forks returns how many processes the tree has made since the last walk.
func (t *Tree) Forks() int { return int(t.job.accounting().everStarted - t.walked.everStarted) }

// Refresh brings the tree up to date, and reports whether any process has run since the last time.
func (t *Tree) Refresh() (active bool) {
	before := t.CPU()
	found := t.walk()
	// Names and sizes come from a list of all the host's processes. That is slow, so it is read seldom
	// if the job counts CPU time.
	if counted := t.walked.userTime > 0; found || !counted || time.Since(t.describedAt) > 400*time.Millisecond {
		t.describe()
	}
	return found || t.CPU() > before
}

// Glance is Refresh, which is cheap enough here.
func (t *Tree) Glance() (active bool) { return t.Refresh() }

// walk reports whether it found a new process.
func (t *Tree) walk() (found bool) {
	t.walked = t.job.accounting()
	for pid, m := range t.members {
		if hasEnded(m.handle) {
			t.endedCPU += m.CPU
			_ = windows.CloseHandle(m.handle)
			delete(t.members, pid)
		}
	}
	for number, f := range t.families {
		pids, alive := f.job.pids(), false
		for _, pid := range pids {
			if t.members[int(pid)] == nil && t.adopt(int(pid), number) {
				found = true
			}
		}
		for _, m := range t.members {
			alive = alive || m.Family == number
		}
		// One that ended as we looked may have started another, so the list must be the same again.
		if f.reaped && !alive && slices.Equal(pids, f.job.pids()) {
			f.job.close()
			f.stop.remove()
			_ = windows.CloseHandle(f.leader)
			delete(t.families, number)
		}
	}
	return found
}

func (t *Tree) adopt(pid int, number Family) bool {
	const rights = windows.SYNCHRONIZE | windows.PROCESS_QUERY_INFORMATION | windows.PROCESS_SUSPEND_RESUME
	handle, err := windows.OpenProcess(rights, false, uint32(pid))
	if err != nil {
		return false
	}
	f := t.families[number]
	if hasEnded(handle) || !f.job.holds(handle) { // the pid may be a stranger's by now
		_ = windows.CloseHandle(handle)
		return false
	}
	info := Info{Identity: Identity{pid, startOf(handle)}, Family: number, Leader: uint32(pid) == f.pid}
	t.members[pid] = &member{Info: info, handle: handle, threads: 1}
	return true
}

func (t *Tree) describe() {
	t.describedAt = time.Now()
	if len(t.members) == 0 {
		return
	}
	for p := range hostProcesses {
		if m := t.members[int(p.UniqueProcessID)]; m != nil {
			m.Name, m.threads = p.ImageName.String(), int(p.NumberOfThreads)
			m.CPU = max(m.CPU, time.Duration(p.UserTime+p.KernelTime)*tick)
			m.Resident = cmp.Or(uint64(p.WorkingSetPrivateSize), uint64(p.WorkingSetSize)) // Wine has only the second
		}
	}
}

// CPU returns the time that the tree had used at the last walk. It never goes back.
func (t *Tree) CPU() time.Duration {
	clocks := t.endedCPU // Wine keeps no CPU time for a job, so the processes' clocks are added up too
	for _, m := range t.members {
		clocks += m.CPU
	}
	return max(clocks, time.Duration(t.walked.userTime+t.walked.kernelTime)*tick)
}

// Count walks the whole tree, and returns how many processes of these families are left.
func (t *Tree) Count(scope Scope) (count int) {
	t.walk()
	sizes := map[Family]int{}
	for _, m := range t.members {
		sizes[m.Family]++
	}
	for number := range t.families {
		if scope(number) {
			count += max(1, sizes[number]) // a leader counts until it is reaped
		}
	}
	return count
}

// Size returns the processes and threads that the last walk found.
func (t *Tree) Size() (processes, threads int) {
	for _, m := range t.members {
		threads += m.threads
	}
	return len(t.members), threads
}

// List returns the processes that the last walk found, the oldest first.
func (t *Tree) List() []Info {
	list := make([]Info, 0, len(t.members))
	for _, m := range t.members {
		list = append(list, m.Info)
	}
	slices.SortFunc(list, func(a, b Info) int { return cmp.Compare(a.Start, b.Start) })
	return list
}

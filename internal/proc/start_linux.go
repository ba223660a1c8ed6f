package proc

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Birthplace has a child born inside its confinement, so that it cannot fork before it is confined.
type Birthplace struct {
	Cgroup2 *os.File
	// Around runs fork on a thread that may join v1 cgroups meanwhile.
	Around func(fork func()) error
	// CountCPU asks for a counter that sees children whom nobody waits for.
	CountCPU bool
}

// Try enters and leaves the birthplace as a start would, and forks nothing.
func (b Birthplace) Try() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return b.Around(func() {})
}

// spawner is a thread that forks. Niceness, v1 cgroups and perf counters pass from the forking
// thread to its child, and a thread cannot lower its niceness again, so each priority has its own spawner.
type spawner struct {
	calls   chan func()
	counter int // a perf descriptor, or -1
}

// keepNice stands for "as nice as we are". It is outside the range of real values.
const keepNice = 100

type priority struct {
	nice int
	idle bool
}

func newSpawner(p priority, countCPU bool) *spawner {
	s := &spawner{calls: make(chan func()), counter: -1}
	go s.serve(make(chan struct{}))
	s.do(func() {
		askForTurns(callingThread, ordinaryTurn)
		if p.nice != keepNice {
			_ = setNiceness(p.nice) // only root may raise a priority
		}
		if p.idle {
			_ = setIdlePolicy() // the niceness still holds
		}
		if countCPU {
			s.counter, _ = openCounter()
		}
	})
	return s
}

// serve makes the calls on a thread of its own. That must not be the main thread: the kernel hands signals
// to it first, and on a busy host it would answer them late at a program's priority.
func (s *spawner) serve(hasThread chan struct{}) {
	runtime.LockOSThread() // never unlocked once it forks: when this thread ends, the kernel kills its children
	if unix.Gettid() == os.Getpid() {
		defer runtime.UnlockOSThread()
		go s.serve(hasThread)
		<-hasThread // the main thread stays locked meanwhile, so the new goroutine gets another
		return
	}
	close(hasThread)
	for call := range s.calls {
		call()
	}
}

// callingThread is the only target that a snap's filter allows for setpriority. It refuses even our own thread's id.
const callingThread = 0

func setNiceness(nice int) error {
	if err := checkSafe(unix.SYS_SETPRIORITY); err != nil {
		return err
	}
	return unix.Setpriority(unix.PRIO_PROCESS, callingThread, nice)
}

// setIdlePolicy keeps the thread's niceness, by which the client tells its tasks from the volunteer's programs.
func setIdlePolicy() error {
	if err := checkSafe(unix.SYS_SCHED_SETSCHEDULER); err != nil {
		return err
	}
	var realTimePriority int32
	_, _, errno := unix.RawSyscall(unix.SYS_SCHED_SETSCHEDULER, callingThread, unix.SCHED_IDLE, uintptr(unsafe.Pointer(&realTimePriority)))
	if errno != 0 {
		return errno
	}
	return nil
}

func (s *spawner) do(call func()) {
	done := make(chan struct{})
	s.calls <- func() { call(); close(done) }
	<-done
}

// openCounter counts the CPU time of every program that descends from the calling thread.
func openCounter() (int, error) {
	if err := checkSafe(unix.SYS_PERF_EVENT_OPEN); err != nil {
		return -1, err
	}
	attr := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_TASK_CLOCK,
		// The task clock includes system time even so; unprivileged users must exclude the kernel.
		Bits: unix.PerfBitDisabled | unix.PerfBitEnableOnExec | unix.PerfBitInherit |
			unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
	}
	attr.Size = uint32(unsafe.Sizeof(attr))
	return unix.PerfEventOpen(&attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
}

// CheckCounter says why children that nobody waits for cannot be counted, if they cannot.
func CheckCounter() error {
	fd, err := openCounter()
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

// counted returns the CPU time of all programs that descend from the spawner, or 0 with no counter.
func (s *spawner) counted() time.Duration {
	var value [8]byte
	if s.counter >= 0 {
		_, _ = unix.Read(s.counter, value[:])
	}
	return time.Duration(binary.NativeEndian.Uint64(value[:]))
}

// Start starts a process of the task in a process group of its own. A session of its own would
// orphan that group, and the kernel sends SIGHUP to an orphaned group with a stopped member.
func (t *Tree) Start(spec Spec, place Birthplace) (Family, error) {
	p := priority{keepNice, spec.Idle}
	if spec.Nice != nil {
		p.nice = *spec.Nice
	}
	if t.spawners[p] == nil {
		t.spawners[p] = newSpawner(p, place.CountCPU)
	}
	family := t.lastFamily + 1
	spec.Env = append(spec.Env[:len(spec.Env):len(spec.Env)], fmt.Sprintf("%s=%s.%d", MarkVariable, t.mark, family))

	var pid int
	var err, aroundErr error
	fork := func() { onCPUs(spec.PinTo, func() { pid, err = forkExec(spec, place.Cgroup2, syscall.SIGKILL) }) }
	t.spawners[p].do(func() {
		if place.Around == nil {
			fork()
		} else {
			aroundErr = place.Around(fork)
		}
	})
	if err := cmp.Or(aroundErr, err); err != nil {
		return 0, err
	}
	t.lastFamily, t.childless = family, false
	t.leaders[pid], t.groups[pid] = family, family
	if spec.Stop != (StopRule{}) {
		t.stops[family] = newStopRequest(spec.Stop)
	}
	return family, nil
}

// StartBeside starts a helper of ours that is no part of the task. It ends when we do, or when stop is called.
func StartBeside(spec Spec) (stop func(), err error) {
	pid, err := forkExec(spec, nil, syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	id, _ := Identify(pid)
	outsiders[pid] = true
	return func() {
		id.Kill()
		stoppedBeside = append(stoppedBeside, id)
	}, nil
}

// stoppedBeside are the helpers that have been killed. Only the goroutine that reaps uses it.
var stoppedBeside []Identity

// AwaitStoppedHelpers is for the end of a run. On a busy host a killed helper needs a moment to die, and
// must not outlive us. One that is stuck in a driver is left after a second.
func AwaitStoppedHelpers() {
	for deadline := time.Now().Add(time.Second); slices.ContainsFunc(stoppedBeside, Identity.Alive) && time.Now().Before(deadline); {
		nap()
	}
	stoppedBeside = nil
}

// outsiders are our children that the task did not start. Only the goroutine that reaps uses it.
var outsiders = map[int]bool{}

func forkExec(spec Spec, cgroup *os.File, onOurDeath syscall.Signal) (int, error) {
	if spec.Enclosure != nil {
		return forkIntoEnclosure(spec, cgroup, onOurDeath)
	}
	sys := &syscall.SysProcAttr{Setpgid: true, Pdeathsig: onOurDeath}
	if cgroup != nil {
		sys.UseCgroupFD, sys.CgroupFD = true, int(cgroup.Fd())
	}
	if spec.OwnMounts {
		giveOwnMounts(sys, spec.OwnUser)
	}
	files := []uintptr{spec.Stdin.Fd(), spec.Stdout.Fd(), spec.Stderr.Fd()}
	return syscall.ForkExec(spec.Path, spec.Args, &syscall.ProcAttr{Dir: spec.Dir, Env: spec.Env, Files: files, Sys: sys})
}

// CheckCgroup2 says why no child can be born in this cgroup, if none can. It needs Linux 5.7, and
// some sandboxes forbid the system call.
func CheckCgroup2(dir *os.File) error {
	if err := checkSafe(unix.SYS_CLONE3); err != nil {
		return err
	}
	_, err := forkExec(Spec{Path: "/proc/self/no-such-program"}, dir, 0)
	if errors.Is(err, unix.ENOENT) { // the child came as far as exec
		return nil
	}
	return err
}

// VariableKey is the same for all spellings of one variable's name.
func VariableKey(name string) string { return name }

// Search finds a program in the folders of a PATH, which need not be our own.
func Search(name, searchPath string) (path string, ok bool) {
	for _, dir := range filepath.SplitList(searchPath) {
		path = filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && !info.IsDir() && unix.Access(path, unix.X_OK) == nil {
			return path, true
		}
	}
	return "", false
}

// Writable reports whether this user can make files in a folder.
func Writable(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.IsDir() && unix.Access(dir, unix.W_OK|unix.X_OK) == nil
}

package proc

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

// Listen subscribes to the signals that matter to a task. Call it before the first start.
func Listen() <-chan os.Signal {
	// Room for a burst of SIGCHLD, since a full channel would drop a SIGTERM.
	signals := make(chan os.Signal, 1024)
	// Without SIGPIPE here, a closed standard error would end us in mid task.
	signal.Notify(signals, syscall.SIGCHLD, syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT,
		syscall.SIGTSTP, syscall.SIGCONT, syscall.SIGPIPE, relayedSIGTERM)
	signal.Ignore(syscall.SIGTTOU)       // the task is never in the foreground, and "stty tostop" would stop it
	if !signal.Ignored(syscall.SIGHUP) { // nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	noSIGCHLDForStops()
	return signals
}

// Meaning classifies a signal from Listen.
func Meaning(sig os.Signal) Notice {
	switch sig {
	case syscall.SIGCHLD:
		return ChildChanged
	case syscall.SIGTSTP:
		return PauseAsked
	case syscall.SIGCONT:
		return ResumeAsked
	case syscall.SIGPIPE:
		return Irrelevant
	}
	return StopAsked
}

// Self describes another copy of this program. Its role goes in argv[0], where no child inherits it.
func Self(role string, args ...string) Spec {
	path, err := os.Executable()
	if _, statErr := os.Stat(path); err != nil || statErr != nil {
		path = "/proc/self/exe" // works after an upgrade has replaced the file, but shows as "exe" in top
	}
	return Spec{
		Path: path, Args: append([]string{role}, args...), Env: os.Environ(),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
}

// Guard runs the inner process and relays signals to it. If the inner process is killed or crashes,
// Guard kills what it left, and returns those processes. It calls release to thaw them, since a frozen one cannot die.
// The inner process gets SIGTERM when we die. It has its own process group, so that one SIGKILL to
// our group does not kill both.
func Guard(inner Spec, release func()) (exit Exit, killed []Info, err error) {
	tree, err := NewTree("")
	if err != nil {
		return Exit{}, nil, err
	}
	// Listen before the fork. Otherwise an early SIGTERM would kill this process, and the inner one
	// would then kill the task without letting it save.
	signals := Listen()
	pid, err := forkExec(inner, nil, syscall.SIGTERM)
	if err != nil {
		return Exit{}, nil, fmt.Errorf("cannot start a second copy of %s: %w", inner.Path, err)
	}
	tree.leaders[pid] = 1
	var again <-chan time.Time
	for {
		if sig := next(signals, again); sig == syscall.SIGTERM { // repeated, as an inner process that is still starting would ignore it
			relay(pid, relayedSIGTERM)
			again = time.After(250 * time.Millisecond)
		} else if Meaning(sig) != ChildChanged {
			relay(pid, sig.(syscall.Signal))
		} else if exits := tree.reapBeginningWith(pid); len(exits) > 0 {
			const goPanic = 2
			if exits[0].Signal != 0 || exits[0].Code == goPanic {
				tree.Kill(Everyone)
				killed = tree.List()
				tree.KillAll(10*time.Second, release)
				release()
			}
			return exits[0], killed, nil
		}
	}
}

// reapBeginningWith reaps no other child if this one has ended, so that the programs that died with it can still be named.
func (t *Tree) reapBeginningWith(pid int) []Exit {
	if exits := t.reap(pid); len(exits) > 0 {
		return exits
	}
	return t.Reap()
}

// next waits for a signal, or for the time to repeat a SIGTERM.
func next(signals <-chan os.Signal, again <-chan time.Time) os.Signal {
	select {
	case sig := <-signals:
		return sig
	case <-again:
		return syscall.SIGTERM
	}
}

func relay(pid int, sig syscall.Signal) {
	_ = syscall.Kill(pid, sig)
	if sig == syscall.SIGTSTP {
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // the shell waits for us to stop
	}
}

// DieOf ends this process by a signal. The client restarts a task that ends so and does not count it.
func DieOf(sig syscall.Signal) {
	if sig != syscall.SIGKILL && sig != syscall.SIGHUP && sig != syscall.SIGINT {
		sig = syscall.SIGTERM // Go would answer the others with a stack dump
	}
	signal.Reset(sig)
	runtime.LockOSThread()
	_ = syscall.Tgkill(os.Getpid(), syscall.Gettid(), sig) // this thread takes it before the call returns; another might be late
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)         // we were started with that signal ignored
}

package wrapper

import (
	"errors"
	"os"
	"syscall"

	"allot/cgroup"
	"allot/internal/console"
	"allot/internal/frontend"
	"allot/internal/proc"
	"allot/internal/slot"
)

var errForbidden = errors.New("cannot run here: this host's seccomp filter kills Allot for a system call that it needs, " +
	"which 'strace -f' shows; allow that call, or have the filter return an error (under systemd, SystemCallErrorNumber=ENOSYS)")

// Guard is the outer of Allot's two processes. It starts inner, a copy of Allot that must call Run
// with the same options, and ends as that does. Each kills the task if the other dies.
func Guard(options Options, inner proc.Spec) (status int, err error) {
	mark := slot.Mark(frontend.Options(options).KeepsState())
	exit, killed, err := proc.Guard(inner, func() { cgroup.Remove(cgroup.Name(mark, os.Getpid())) })
	// An inner process that dies of a request to stop has ended the task itself.
	wasAsked := exit.Signal == syscall.SIGTERM || exit.Signal == syscall.SIGINT || exit.Signal == syscall.SIGHUP
	if len(killed) > 0 && !wasAsked {
		log := console.NewLog(os.Stderr, options.JSON)
		log.Warn().Msgf("Allot's inner process %s, so the task's processes are killed: %s", exit, proc.Names(killed))
	}
	if exit.Forbidden() { // a restart would end the same way
		return frontend.Refuse(frontend.Options(options), errForbidden), nil
	}
	if exit.Signal != 0 {
		proc.DieOf(exit.Signal)
	}
	return exit.ShellStatus(), err
}

package wrapper

import (
	"os"

	"allot/cgroup"
	"allot/internal/frontend"
	"allot/internal/proc"
	"allot/internal/slot"
)

// Guard is the outer of Allot's two processes. It starts inner, a copy of Allot that must call Run
// with the same options, and ends as that does. Each kills the task if the other dies.
func Guard(options Options, inner proc.Spec) (status int, err error) {
	mark := slot.Mark(frontend.Options(options).KeepsState())
	exit, err := proc.Guard(inner, func() { cgroup.Remove(cgroup.Name(mark, os.Getpid())) })
	if exit.Signal != 0 {
		proc.DieOf(exit.Signal)
	}
	return exit.ShellStatus(), err
}

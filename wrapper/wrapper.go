// Package wrapper runs one task from start to finish. It owns the task's phase, and joins the packages
// that own the rest in one loop. docs/architecture.md has the picture.
package wrapper

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"allot/gpu"
	"allot/internal/archives"
	"allot/internal/frontend"
	"allot/internal/launch"
	"allot/internal/proc"
	"allot/internal/sandbox"
)

// Options holds what a command line can say about a task. Where a field is zero, Allot chooses.
type Options frontend.Options

// Run runs a task in the current folder, in the process that Guard started, and returns its exit status.
func Run(options Options) int {
	runtime.GOMAXPROCS(1) // or each wake-up would wake a second thread to look for work
	alarm, err := proc.NewAlarm(proc.Listen())
	var t *Task
	if err == nil {
		t, err = newTask(frontend.Options(options), alarm, 0)
	}
	if err != nil {
		return frontend.Refuse(frontend.Options(options), err)
	}
	// By default a heap may reach 4 MB, and ours holds about one. Collecting it must not delay the start.
	time.AfterFunc(time.Second, func() { debug.SetGCPercent(40) })
	return t.run()
}

// RunHelper does the work of a child copy of Allot, if args are those of one.
func RunHelper(args []string) (status int, isHelper bool) {
	if strings.HasPrefix(args[0], "allot:") { // every copy that Allot starts has such a role, and a parent to explain its end
		proc.DieOfForbiddenCalls()
	}
	if status, isStage := launch.RunStage(args); isStage {
		return status, true
	}
	if sandbox.RunKeeper(args) {
		return 0, true
	}
	isHelper, err := gpu.RunChild(args)
	if !isHelper {
		isHelper, err = archives.RunHelper(args)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return archives.HelperStatus(err), true
	}
	return 0, isHelper
}

// DefaultJobFile returns the job in the current folder, or "" if there is none.
func DefaultJobFile() string { return frontend.DefaultJobFile() }

// FindGPUs returns the host's cards, or why none is seen.
func FindGPUs() (cards []gpu.Card, problem string) { return gpu.Find() }

package launch

import (
	"errors"
	"syscall"

	"allot/internal/job"
	"allot/internal/proc"
)

const tempVariable, defaultTemp, homeVariable = "TMPDIR", "/tmp", "HOME"

// systemCountVariable is the one in which the system tells the number of CPUs. Linux has none.
const systemCountVariable = ""

// essentialVariables are what a program needs to start, and keeps with clear_env.
var essentialVariables = []string{"PATH", "LD_LIBRARY_PATH"}

// normalNiceness keeps our own, as the stock wrapper does: only root could get back to 0.
var normalNiceness *int

// adapt fits a command to this system. own is how many of its words are the job's.
func (Setting) adapt(spec *proc.Spec, step *job.Step, own int, values *job.Values) {}

func startHint(err error) string {
	switch {
	case errors.Is(err, syscall.EACCES):
		return "; make it executable (chmod +x, or <executable/> in the app version)"
	case errors.Is(err, syscall.ENOEXEC):
		return "; a script needs a #! line, and a binary must be built for this processor"
	case errors.Is(err, syscall.ENOENT):
		return "; an interpreter or loader that it names may be missing"
	}
	return ""
}

package launch

import (
	"errors"

	"allot/internal/proc"
)

// CountGaps lists what this host does not let Allot hide.
func CountGaps() []CountGap { return nil }

func checkView() error { return errors.ErrUnsupported }

func withView(spec proc.Spec, _ []int) proc.Spec { return spec }

// RunStage is for Linux, where a copy of Allot stands between fork and exec.
func RunStage([]string) (status int, isStage bool) { return 0, false }

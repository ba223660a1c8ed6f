package filewatch

import (
	"errors"

	"allot/internal/proc"
)

// Watch watches nothing here.
type Watch struct{}

// Prepare returns the program as it is.
func Prepare(spec proc.Spec, _ int) (proc.Spec, *Watch, error) { return spec, &Watch{}, nil }

// Begin says why nothing is watched.
func (*Watch) Begin(Judge) error { return errors.New("it needs Linux") }

// Close has nothing to do.
func (*Watch) Close() {}

// RunStage is never asked for here.
func RunStage([]string) (status int, isStage bool) { return 0, false }

package launch

import (
	"errors"
	"fmt"
	"io/fs"

	"allot/internal/proc"
	"allot/internal/sandbox"
)

// enclosure is the task's sandbox and the step's image. Either may be missing.
type enclosure struct {
	box       *sandbox.Box
	container *container
}

// enclose returns the spec that has a program born inside, where it finds only these CPUs online.
func (e enclosure) enclose(spec proc.Spec, cpus []int) (proc.Spec, error) {
	var root sandbox.Image
	if e.container != nil {
		root = e.container.Image
	} else if !e.box.Restricts() {
		return withView(spec, cpus), nil
	}
	if !needsView(cpus) {
		cpus = nil
	}
	err := e.box.Enclose(&spec, root, cpus)
	return spec, err
}

// startError does not look at the program's file in an image, where its path means another file than it does to us.
func (e enclosure) startError(spec proc.Spec, err error) error {
	switch {
	case e.container != nil && errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("cannot start %s in the image %s: %w; make it executable, in the image or among the task's files", spec.Args[0], e.container.name, err)
	case e.container != nil:
		return fmt.Errorf("cannot start %s in the image %s: %w%s", spec.Args[0], e.container.name, err, startHint(err))
	case e.box.Restricts() && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)):
		return fmt.Errorf("%w; or else it lies outside the sandbox", startError(spec, err))
	}
	return startError(spec, err)
}

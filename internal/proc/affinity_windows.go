package proc

import "errors"

// AllowedCPUs lists the CPUs that this process may use.
func AllowedCPUs() []int { return nil }

// CheckPinning says why a program cannot be pinned and set free again, if it cannot.
func CheckPinning() error { return errors.ErrUnsupported }

// PinnedThreads reads the threads in scope that may run on no more than mostCPUs.
func (t *Tree) PinnedThreads(Scope, int) []PinnedThread { return nil }

// Unpin sets threads free.
func (t *Tree) Unpin([]PinnedThread) {}

package cgroup

import (
	"syscall"

	"allot/internal/proc"
)

// candidates is in order of preference. Cgroup v2 with no controllers still freezes, kills and counts.
var candidates = []candidate{
	{"cgroup2", openV2WithControllers},
	{"cgroup1", openV1},
	{"cgroup2", openV2Bare},
	{"signals", func(tree *proc.Tree, _ string) (backend, error) { return signals{tree}, nil }},
}

// signals needs no privilege: it stops and continues the tree, and adds up its processes' clocks.
type signals struct{ tree *proc.Tree }

func (signals) name() string                { return "signals" }
func (signals) abilities() abilities        { return abilities{} }
func (signals) birthplace() proc.Birthplace { return proc.Birthplace{CountCPU: true} }
func (signals) limit(Limits) error          { return nil }
func (signals) remove() error               { return nil }
func (s signals) read() reading             { return reading{cpu: s.tree.CPU()} }

func (s signals) freeze() error {
	s.tree.Hold(syscall.SIGSTOP)
	return nil
}

func (s signals) thaw() error {
	s.tree.Release()
	return nil
}

func pausePolitely(tree *proc.Tree, pause bool) {
	if pause {
		tree.Signal(proc.Everyone, syscall.SIGTSTP)
	} else if !tree.Held() {
		tree.Signal(proc.Everyone, syscall.SIGCONT)
	}
}

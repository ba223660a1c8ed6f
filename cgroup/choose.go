package cgroup

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"allot/internal/proc"
)

// Unusable says why a back end cannot serve on this host.
type Unusable struct {
	Backend string
	Err     error
}

// candidate is a back end with the function that sets it up.
type candidate struct {
	name string
	open func(tree *proc.Tree, cgroupName string) (backend, error)
}

// Backends lists the names that Options.Backend takes beside "auto".
func Backends() (names []string) {
	for _, c := range candidates {
		if !slices.Contains(names, c.name) {
			names = append(names, c.name)
		}
	}
	return names
}

// Name returns the cgroup name for one run in a slot, given the pid of the run's outer process. The
// pid alone would not do: containers that share a parent cgroup have the same pids.
func Name(mark string, guard int) string {
	namespace, _ := os.Readlink("/proc/self/ns/pid") // "pid:[4026531836]"; empty on other systems
	id, _ := proc.Identify(guard)
	return fmt.Sprintf("allot-%s-%d-%d-%s", mark, guard, id.Start, strings.Trim(namespace, "pid:[]"))
}

func choose(tree *proc.Tree, options Options) (backend, []Unusable, error) {
	var skipped []Unusable
	for _, c := range candidates {
		if options.Backend != "auto" && options.Backend != c.name {
			continue
		}
		b, err := c.open(tree, options.Name)
		if err == nil {
			return b, skipped, nil
		}
		skipped = append(skipped, Unusable{c.name, err})
	}
	if len(skipped) == 0 {
		return nil, nil, fmt.Errorf("cannot confine with %q: use auto, %s", options.Backend, strings.Join(Backends(), ", "))
	}
	last := skipped[len(skipped)-1]
	return nil, nil, fmt.Errorf("cannot confine with %s: %w; use auto, or see what 'allot doctor' advises", last.Backend, last.Err)
}

// Skipped says why each better back end was passed over.
func (g *Group) Skipped() []Unusable { return g.skipped }

// Methods says in words how each limit is enforced.
type Methods struct {
	CPU, Memory, Counting string
	// Gaps lists what this back end cannot enforce or measure on this host.
	Gaps []Gap
	// The rest is what the host denies. Detours are denials that cost no limit, as there is another way.
	// Denials weaken a limit, and Failures leave the task unconfined.
	Detours           []string
	Denials, Failures []Gap
}

// Gap is a limit or a measurement that is not exact under this back end, with the remedy.
type Gap struct{ What, Remedy string }

// Methods describes the back end in use.
func (g *Group) Methods() Methods {
	m := Methods{CPU: "short pauses", Memory: "sampling", Counting: "process clocks", Gaps: gaps(g.can)}
	if g.can.capsCPU {
		m.CPU = "a kernel quota"
	}
	if g.can.capsMemory {
		m.Memory = "a kernel limit"
	}
	if g.can.countsCPU {
		m.Counting = "the kernel"
	}
	g.noteDenials(&m)
	return m
}

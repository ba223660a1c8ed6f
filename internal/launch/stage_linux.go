package launch

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"allot/internal/cpuview"
	"allot/internal/proc"
	"allot/internal/topology"
)

// The stage is a copy of Allot that stands between fork and exec, for what Go cannot do there. It changes
// the process, and then becomes the program. Its arguments are the CPUs to show, the program's path,
// and the program's own arguments.
const stageRole = "allot:stage"

// programsPrefix marks the program's variables, so that one such as LD_PRELOAD does not act on the stage.
const programsPrefix = "allot:"

// checkView says why this host cannot hide CPUs from a program's files, if it cannot. The first call
// tries it, and must come from the goroutine that reaps.
var checkView = sync.OnceValue(func() error {
	allowed := proc.AllowedCPUs()
	if len(allowed) == 0 {
		return errors.New("the system does not say which CPUs it may use")
	}
	return proc.TryWithOwnMounts(proc.Self(stageRole, topology.FormatList(allowed[:1])))
})

func needsView(cpus []int) bool { return len(cpus) > 0 && cpuview.HidesAny(cpus) && checkView() == nil }

// withView returns a spec that starts the same program, which then finds only these CPUs online.
func withView(spec proc.Spec, cpus []int) proc.Spec {
	if !needsView(cpus) {
		return spec
	}
	stage := proc.Self(stageRole, append([]string{topology.FormatList(cpus), spec.Path}, spec.Args...)...)
	variables := make([]string, len(spec.Env))
	for i, variable := range spec.Env {
		variables[i] = programsPrefix + variable
	}
	spec.Path, spec.Args, spec.Env, spec.OwnMounts = stage.Path, stage.Args, variables, true
	return spec
}

// RunStage does the work of the stage, if args are its own. It returns only if no program has started.
func RunStage(args []string) (status int, isStage bool) {
	if args[0] != stageRole {
		return 0, false
	}
	err := cpuview.Mount(topology.ParseList(args[1]))
	if isTrial := len(args) == 2; isTrial && err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1, true
	} else if isTrial {
		return 0, true
	} else if err != nil {
		fmt.Fprintf(os.Stderr, "allot: this program may count all of the host's CPUs: %v\n", err)
	}
	spec := proc.Spec{Path: args[2], Args: args[3:]}
	for _, variable := range os.Environ() {
		spec.Env = append(spec.Env, strings.TrimPrefix(variable, programsPrefix))
	}
	fmt.Fprintln(os.Stderr, startError(spec, proc.Become(spec)))
	const cannotExecute = 126 // as a shell has it
	return cannotExecute, true
}

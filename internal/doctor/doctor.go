// Package doctor finds what this host can enforce, and the remedy for each thing that it cannot.
package doctor

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"allot/cgroup"
	"allot/gpu"
	"allot/internal/host"
	"allot/internal/launch"
	"allot/internal/plural"
	"allot/internal/proc"
	"allot/internal/size"
)

// How a check came out.
const (
	OK      = "ok"
	Note    = "note"    // Allot works, with a limit worth knowing
	Problem = "problem" // a promise is not kept
)

// Check is one finding.
type Check struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Report is all findings.
type Report struct {
	Version     int        `json:"version"`
	Confinement string     `json:"confinement"`
	CPUs        float64    `json:"cpus"`
	Memory      uint64     `json:"memory_bytes"`
	GPUs        []gpu.Card `json:"gpus"`
	Checks      []Check    `json:"checks"`
}

func (r *Report) add(name, status, remedy, format string, args ...any) {
	r.Checks = append(r.Checks, Check{name, status, fmt.Sprintf(format, args...), remedy})
}

// Patient is what to examine.
type Patient struct {
	Backend    string
	Spinner    proc.Spec // a program that keeps every CPU busy
	GPUs       []gpu.Card
	GPUProblem string
	BoincDir   string // empty if none was found
}

// Examine runs a short task of its own to see whether the limits hold.
func Examine(p Patient) (Report, error) {
	machine, err := host.Detect()
	if err != nil {
		return Report{}, err
	}
	r := Report{Version: 1, CPUs: machine.CPUs, Memory: machine.Memory}
	r.add("host", OK, "", "%s (%s), %s of memory (%s)", plural.Of(machine.CPUs, "CPU"), machine.CPUsSource, size.Format(machine.Memory), machine.MemorySource)
	if err := r.checkConfinement(p); err != nil {
		r.add("confinement", Problem, "leave out --confine, so that Allot chooses what works", "%v", err)
	}
	r.checkCounts()
	r.checkIsolation()
	r.checkTemperature(os.DirFS("/sys"))
	r.checkGPUs(p)
	r.checkClient(p.BoincDir)
	return r, nil
}

func (r *Report) checkConfinement(p Patient) error {
	tree, err := proc.NewTree("doctor")
	if err != nil {
		return err
	}
	group, err := cgroup.New(tree, cgroup.Options{Backend: p.Backend, Name: cgroup.Name("doctor", os.Getpid())})
	if err != nil {
		return err
	}
	defer func() { group.Kill(); _ = group.Close() }()
	r.Confinement = group.Backend()
	methods := group.Methods()
	r.add("confinement", OK, "", "%s: CPU is capped by %s and counted by %s; memory is held by %s",
		group.Backend(), methods.CPU, methods.Counting, methods.Memory)
	var passedOver []string
	for _, skipped := range group.Skipped() {
		if reason := fmt.Sprintf("%s: %v", skipped.Backend, skipped.Err); !slices.Contains(passedOver, reason) {
			passedOver = append(passedOver, reason)
		}
	}
	if len(methods.Gaps) > 0 && len(passedOver) > 0 {
		r.add("kernel limits", Note, kernelLimitsRemedy, "%s", strings.Join(passedOver, "; "))
	}
	for _, detour := range methods.Detours {
		r.add("denied", Note, "none is needed", "%s", detour)
	}
	for _, gap := range slices.Concat(methods.Gaps, methods.Denials) {
		r.add("limit", Note, gap.Remedy, "%s", gap.What)
	}
	for _, failure := range methods.Failures {
		r.add("limit", Problem, failure.Remedy, "%s", failure.What)
	}
	if len(methods.Failures) > 0 { // a measurement would show nothing, or leave its program running
		return nil
	}
	return r.measureCap(group, p.Spinner)
}

// measureCap leaves out the first stretch, in which a burst is allowed and paid back.
func (r *Report) measureCap(group *cgroup.Group, spinner proc.Spec) error {
	const grant, settle, measure = 0.25, 1200 * time.Millisecond, 1500 * time.Millisecond
	const allowed, payBack = 1.25 * grant, 15 * time.Second
	if err := group.SetLimits(cgroup.Limits{CPUs: grant}); err != nil {
		return err
	}
	if _, err := group.Start(spinner); err != nil {
		return err
	}
	runFor := func(period time.Duration) cgroup.Usage {
		for end := time.Now().Add(period); time.Now().Before(end); {
			time.Sleep(min(group.Tick(), time.Until(end)))
		}
		group.Sample()
		return group.Usage()
	}
	before := runFor(settle)
	usedAfter := func(period time.Duration) float64 {
		now := runFor(period)
		return (now.CPU - before.CPU).Seconds() / (now.Running - before.Running).Seconds()
	}
	// On a busy host a pause may come late. A cap that works pays that back, and a broken one never does.
	used := usedAfter(measure)
	for deadline := time.Now().Add(payBack); used > allowed && time.Now().Before(deadline); {
		used = usedAfter(measure / 3)
	}
	const measured = "a program that wants every CPU used %.2f on a grant of %g"
	switch {
	case used > allowed:
		r.add("CPU cap", Problem, "limit BOINC's CPUs in its preferences, and report this to Allot's maintainers", measured, used, grant)
	case used < 0.5*grant:
		r.add("CPU cap", Note, "run this again on an idle host; if it stays so, CPU time cannot be measured here", measured, used, grant)
	default:
		r.add("CPU cap", OK, "", measured, used, grant)
	}
	return nil
}

func (r *Report) checkCounts() {
	gaps := launch.CountGaps()
	if len(gaps) == 0 {
		r.add("CPU count", OK, "", "with --limit-cpu-count, programs count only the CPUs that their plan gives them")
	}
	for _, gap := range gaps {
		r.add("CPU count", Note, gap.Remedy, "with --limit-cpu-count, %s", gap.What)
	}
}

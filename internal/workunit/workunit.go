// Package workunit turns a job into what a project's server needs. It does no I/O.
package workunit

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"allot/internal/advice"
	"allot/internal/job"
	"allot/internal/size"
	"allot/plan"
)

// Request is a job with what only its project knows. A zero leaves a matter to Make.
type Request struct {
	Job      *job.Job
	App      string
	Set      map[string]string
	UsesGPU  bool
	GPUTypes []GPUType // of the plan classes
	Widths   []int     // of the plan classes
	MinCPUs  float64   // the narrowest grant at which the bounds must hold
	Fpops    float64
	Disk     uint64 // for the task's own files
	Sizes    Sizes
}

// Sizes is what a job's files take on a volunteer's disk.
type Sizes struct {
	Download uint64 // the app's files and the inputs, in the project's folder
	Slot     uint64 // their copies, and the archives that are unpacked there
	Cache    uint64 // the archives that are unpacked once for each host
	Outputs  uint64 // the sum of each max_size that the job gives
}

// Workunit is the answer. docs/commands.md describes its JSON.
type Workunit struct {
	Version       int      `json:"version"`
	Args          []string `json:"create_work"`
	CommandLine   string   `json:"command_line"`
	Credit        float64  `json:"credit"`
	FpopsEstimate float64  `json:"rsc_fpops_est"`
	FpopsBound    float64  `json:"rsc_fpops_bound"`
	MemoryBound   uint64   `json:"rsc_memory_bound"`
	DiskBound     uint64   `json:"rsc_disk_bound"`

	// These two lie in the project's folder, which does not count toward the disk bound.
	DownloadBytes uint64 `json:"download_bytes"`
	CacheBytes    uint64 `json:"cache_bytes"`

	GPU                 bool      `json:"uses_gpu"`
	GPUs                int       `json:"gpus,omitempty"` // of one task; 0 unless it needs several
	GPUTypes            []GPUType `json:"-"`
	GPUCapability       int       `json:"gpu_compute_capability,omitempty"` // major*100 + minor
	GPUMemory           uint64    `json:"gpu_memory_bytes"`
	NeedsUserNamespaces bool      `json:"needs_user_namespaces,omitempty"`
	Requirements        []Width   `json:"requirements"` // the narrowest first
	Classes             []Class   `json:"plan_classes"`
	ClassesXML          string    `json:"plan_class_spec"`
	Reasons             []string  `json:"reasons"`
	Warnings            []string  `json:"warnings"`

	app string
}

// Width is the job at one grant.
type Width struct {
	CPUs    float64 `json:"cpus"`
	Workers int     `json:"workers"` // of the widest step
	Memory  uint64  `json:"memory_bytes"`
	Speed   float64 `json:"speed"` // as a share of the speed at the full width, by the declared CPU use
}

// create_work's own defaults, for what a job does not say.
const (
	defaultFpops  = 3600e9
	defaultMemory = 500_000_000
	defaultDisk   = 1_000_000_000
	defaultDays   = 7 // until the deadline
)

const (
	// hostMargin is how much longer than its estimate a task may take for reasons other than its grant.
	hostMargin = 10
	// widestDefault ends the widths of a job that can use any number of CPUs.
	widestDefault = 32
)

// Make computes the workunit.
func Make(r Request) (Workunit, error) {
	w := Workunit{Version: 1, GPU: r.UsesGPU, Warnings: []string{}}
	w.NeedsUserNamespaces = r.Job.HasImages() || r.Job.Sandbox != nil && r.Job.Sandbox.Required && !r.Job.Sandbox.Network
	var err error
	if w.CommandLine, err = commandLine(r.Set); err != nil {
		return w, err
	}
	widths := slices.Compact(slices.Sorted(slices.Values(r.Widths)))
	widest := float64(slices.Max(append([]int{widestDefault}, widths...)))
	need := advice.JobNeed(r.Job, advice.Machine{CPUs: widest}).CPUs
	for _, step := range r.Job.Steps {
		w.GPUCapability = max(w.GPUCapability, step.GPUCapability)
	}
	if r.UsesGPU {
		w.chooseGPUs(r.Job, r.GPUTypes)
	}
	// A GPU class has a fixed width, and would take that many CPUs from every host that has them.
	if !r.UsesGPU && slices.ContainsFunc(r.Job.Steps, followsTheGrant) {
		if need = widest; len(widths) > 0 {
			need = float64(slices.Max(widths))
		}
		w.say("plan classes: a program is told its threads and declares no cpu, so it is taken to use up to %s; declare cpu, or give --widths, if it scales less far", plain(need))
	} else if need == 0 {
		need = 1
		w.warn("the job declares no cpu, so it is taken to need 1; run it once with 'allot run --measure', and declare what it used")
	}
	if need = min(need, widest); len(widths) == 0 {
		widths = defaultWidths(r.MinCPUs, need)
	} else if float64(widths[0]) < r.MinCPUs {
		w.warn("a plan class of width %d is below --min-cpus, so the bounds are for that class", widths[0])
	}
	narrowest := min(cmp.Or(r.MinCPUs, 1), float64(widths[0]))
	if narrowest < float64(widths[0]) {
		w.addWidth(r.Job, narrowest, need)
	}
	for _, cpus := range widths {
		w.addWidth(r.Job, float64(cpus), need)
	}
	w.estimate(r)
	w.bound(r, need)
	w.checkDeadline(float64(widths[0]))
	if math.IsInf(w.FpopsBound, 1) {
		return w, errors.New("the job's credit is too large to give a FLOPs bound; check work and per_unit")
	}
	w.Classes = w.classes(w.Requirements[len(w.Requirements)-len(widths):])
	w.ClassesXML = classesXML(w.Classes)
	w.app = r.App
	w.Args = w.args()
	return w, nil
}

// Cover raises the bounds so that they also hold for the same job on another platform.
func (w *Workunit) Cover(other Workunit) {
	w.FpopsBound, w.MemoryBound, w.DiskBound = max(w.FpopsBound, other.FpopsBound), max(w.MemoryBound, other.MemoryBound), max(w.DiskBound, other.DiskBound)
	w.Args = w.args()
}

// followsTheGrant reports whether a step runs as many threads as it is granted, and does not say how many it can keep busy.
func followsTheGrant(step job.Step) bool {
	texts := slices.Clone(step.Command)
	for _, variable := range step.Env {
		texts = append(texts, variable.Value)
	}
	isTold := step.LimitCPUCount || step.LimitAllCPUCounts || slices.ContainsFunc(texts, func(t job.Text) bool { return t.Uses("threads", "cpus") })
	return isTold && step.Workers == nil && step.Threads == 0 && step.CPU == 0
}

// defaultWidths doubles from the narrowest grant up to the full width.
func defaultWidths(least, need float64) (widths []int) {
	full := int(math.Ceil(need))
	for cpus := max(1, int(math.Ceil(least))); cpus < full; cpus *= 2 {
		widths = append(widths, cpus)
	}
	return append(widths, full)
}

func (w *Workunit) say(format string, args ...any) {
	w.Reasons = append(w.Reasons, fmt.Sprintf(format, args...))
}

func (w *Workunit) warn(format string, args ...any) {
	w.Warnings = append(w.Warnings, fmt.Sprintf(format, args...))
}

func (w *Workunit) addWidth(j *job.Job, cpus, need float64) {
	p := plan.Make(j, plan.Grant{CPUs: cpus})
	width := Width{CPUs: cpus, Speed: min(1, cpus/need)}
	width.Memory, w.GPUMemory = advice.Peak(j, p)
	full := plan.Make(j, plan.Grant{CPUs: math.Ceil(need)})
	for i, step := range p.Steps {
		width.Workers = max(width.Workers, step.Workers)
		if step.Workers > 0 && !j.Steps[i].Workers.Packed { // whole workers may leave some of the grant unused
			width.Speed = min(width.Speed, float64(step.Workers)/float64(full.Steps[i].Workers))
		}
	}
	w.Requirements = append(w.Requirements, width)
}

func (w *Workunit) estimate(r Request) {
	w.Credit = plan.Make(r.Job, plan.Grant{CPUs: 1}).Credit
	switch {
	case r.Fpops > 0:
		w.FpopsEstimate = r.Fpops
		w.say("rsc_fpops_est: as given")
	case w.Credit > 0:
		w.FpopsEstimate = plan.Fpops(w.Credit)
		w.say("rsc_fpops_est: the FLOPs that BOINC values at that credit")
	case r.Job.Credit != nil:
		w.FpopsEstimate = defaultFpops
		w.warn("the job's credit comes to 0, so rsc_fpops_est is create_work's default; check work and per_unit, or give --fpops")
	default:
		w.FpopsEstimate = defaultFpops
		w.warn("the job has no [credit], so rsc_fpops_est is create_work's default and does not follow the work; add [credit], or give --fpops")
	}
	if w.Credit > 0 {
		w.Reasons = slices.Insert(w.Reasons, 0, fmt.Sprintf("credit: work %s times per_unit %s; it is paid only by a validator with --credit_from_wu",
			plain(r.Job.Credit.Work), plain(r.Job.Credit.PerUnit)))
	}
}

func (w *Workunit) bound(r Request, need float64) {
	narrowest := w.Requirements[0]
	slowdown := 1 / narrowest.Speed
	w.FpopsBound = w.FpopsEstimate * hostMargin * slowdown
	reason := fmt.Sprintf("rsc_fpops_bound: the estimate, times %d for slow hosts", hostMargin)
	if slowdown > 1 {
		reason += fmt.Sprintf(", times %.3g because the job can use a grant of %s and may get %s", slowdown, plain(need), plain(narrowest.CPUs))
	}
	w.say("%s", reason)

	if w.MemoryBound = narrowest.Memory; w.MemoryBound == 0 {
		w.MemoryBound = defaultMemory
		w.warn("the job declares no memory, so rsc_memory_bound is create_work's default; run it once with 'allot run --measure', and declare what it used")
	} else {
		w.say("rsc_memory_bound: what the job needs at a grant of %s; a task with more CPUs starts only the workers that fit", plain(narrowest.CPUs))
	}

	w.boundDisk(r.Disk, r.Sizes)
}

// boundDisk counts only the slot and the outputs, as the client does. The scheduler adds the downloads by itself.
func (w *Workunit) boundDisk(given uint64, sizes Sizes) {
	own := cmp.Or(given, defaultDisk+sizes.Outputs)
	if sizes.Slot < own/1000 { // a few scripts should not spoil a round figure
		sizes.Slot = 0
	}
	w.DiskBound, w.DownloadBytes, w.CacheBytes = own+sizes.Slot+sizes.Slot/10, sizes.Download, sizes.Cache
	reason := fmt.Sprintf("rsc_disk_bound: %s for what the task writes (--disk)", size.Format(own))
	if sizes.Slot > 0 {
		reason += fmt.Sprintf(", and %s plus 10%% for what is copied or unpacked into its slot", size.Format(sizes.Slot))
	}
	if sizes.Cache > 0 {
		reason += "; the cache lies outside the slot, and does not count"
	}
	w.say("%s", reason)
	if own < sizes.Outputs {
		w.warn("--disk is %s, but the outputs may have %s together; raise it, or lower their max_size", size.Format(own), size.Format(sizes.Outputs))
	}
}

// checkDeadline repeats the run time that the server expects of a version before it has results.
func (w *Workunit) checkDeadline(cpus float64) {
	const coreFlops, coresPerCard = 5e9, 10 // a common core, and what the server takes a card for
	cores := cpus
	if w.GPU {
		cores += coresPerCard
	}
	if days := w.FpopsEstimate / (cores * coreFlops) / 86400; days > defaultDays {
		w.warn("until it has results, the server expects a task at a grant of %s to take about %.0f days, and sends none to a busy host "+
			"if that is past the deadline (%d days by default); give create_work a longer --delay_bound, or give a lower --fpops here",
			plain(cpus), math.Ceil(days), defaultDays)
	}
}

func (w *Workunit) args() (args []string) {
	if w.app != "" {
		args = append(args, "--appname", w.app)
	}
	if w.CommandLine != "" {
		args = append(args, "--command_line", w.CommandLine)
	}
	if w.Credit > 0 {
		args = append(args, "--credit", plain(w.Credit))
	}
	return append(args,
		"--rsc_fpops_est", strconv.FormatFloat(w.FpopsEstimate, 'g', 10, 64),
		"--rsc_fpops_bound", strconv.FormatFloat(w.FpopsBound, 'g', 10, 64),
		"--rsc_memory_bound", strconv.FormatUint(w.MemoryBound, 10),
		"--rsc_disk_bound", strconv.FormatUint(w.DiskBound, 10))
}

func plain(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

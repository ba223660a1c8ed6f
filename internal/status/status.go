// Package status describes a task at one moment, and derives from that what the client, the report,
// the page and the ledger are told. It has no state of its own.
package status

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"allot/cgroup"
	"allot/gpu"
	"allot/internal/ending"
	"allot/internal/job"
	"allot/internal/progress"
	"allot/internal/report"
	"allot/internal/seal"
	"allot/internal/state"
	"allot/internal/terms"
	"allot/internal/version"
	"allot/plan"
)

// Only a task that has ended well shows 100%.
const almostDone = 0.999

// Snapshot is a copy of what the task's collaborators know. Nobody changes it.
type Snapshot struct {
	Job   *job.Job
	Sized *job.Job // with the memory figures that the plan was made from; nil until there is a plan
	Terms *terms.Terms
	Plan  plan.Plan

	State state.State // now
	Saved state.State // as the disk has it; the client is told of a checkpoint only once it is here

	// OwnsFolder is false if another task has the folder, whose files this one must then leave alone.
	OwnsFolder bool

	Confinement string       // the back end; empty until the task is first admitted
	Usage       cgroup.Usage // in this run
	Use         Use
	Activity    Activity

	Cards     []gpu.Card
	Card      gpu.Assignment
	GPUNow    gpu.Reading
	GPUReport *report.GPU

	Celsius float64 // of the hotter of the CPU and the card; 0 with no temperature limit or no sensor

	Sandbox *report.Sandbox // nil with none
	Seal    *seal.Seal      // nil unless the outputs are kept in the slot

	Suspended   bool
	WaitsFor    string   // the memory that the task waits for, if it does
	SecondsLeft *float64 // of running; nil if unknown
	Ending      *ending.Ending
}

// Activity is what runs now: a step, or a helper that unpacks or zips. Its Name is empty if nothing does.
type Activity struct {
	Name    string
	Step    *job.Step // nil unless it is a step
	Index   int       // of that step
	Workers int       // for a queue that is shrinking, those that it still has
}

// TaskName is the client's name for the task, or else that of the job's file.
func (s Snapshot) TaskName() string { return cmp.Or(s.Terms.Name.Task, filepath.Base(s.Job.File)) }

// HasWork reports whether the task has finished a step or saved a checkpoint.
func (s Snapshot) HasWork() bool {
	return s.Job.TasksAmong(len(s.State.Shares)) > 0 || s.State.CheckpointCPU > 0
}

// FractionDone is the progress to show. A restart takes it back to what was saved.
func (s Snapshot) FractionDone() float64 {
	if s.Ending.Is(report.Done) {
		return 1
	}
	return min(s.State.Progress, almostDone)
}

// FractionForClient is the progress from which a BOINC client predicts the time left. It is 0 while the
// client's own estimate is the better one.
func (s Snapshot) FractionForClient() float64 {
	if s.Ending.Is(report.Done) {
		return 1
	}
	return min(progress.ForPrediction(s.Job, s.State), almostDone)
}

// Credit is the estimate for the work so far. It falls back when the progress does.
func (s Snapshot) Credit() float64 {
	if s.Plan.Credit == 0 {
		return 0
	}
	return s.Plan.Credit * plan.Fraction(s.Job, append(slices.Clip(s.State.Shares), s.State.Step.Fraction))
}

// WholeSecondsLeft is SecondsLeft as the stored formats keep it.
func (s Snapshot) WholeSecondsLeft() *float64 {
	if s.SecondsLeft == nil {
		return nil
	}
	return new(math.Round(*s.SecondsLeft))
}

// Report covers all of the task's runs so far. Its texts are cut short, since the server keeps only 64 KiB of the log.
func (s Snapshot) Report() report.Report {
	round := func(value float64) float64 { return math.Round(value*1000) / 1000 }
	now := s.State
	r := report.Report{
		Version: report.Version, Allot: version.String(), App: s.Terms.Name.App, Task: s.Terms.Name.Task,
		Confinement: s.Confinement, CPUs: s.Plan.CPUs, CPUsUsed: round(now.CPU / max(now.Wall, 0.001)), CPUsWanted: s.WantedCPUs(),
		MeanCPUs: s.meanGrant(), CPUSeconds: round(now.CPU), WallSeconds: round(now.Wall), HeldSeconds: round(now.Held),
		PeakMemory: now.PeakMemory, MemoryLimit: s.Plan.MemoryLimit, Workers: s.mostWorkers(), Starts: now.Starts,
		TooWide: s.Wide(), GPU: s.GPUReport, Temperature: s.temperatureReport(), Sandbox: s.Sandbox, FractionDone: s.FractionDone(), Credit: s.Credit(),
	}
	failed := now.Failed.Plus(now.Step.Failed)
	r.FailedUnits, r.FirstFailed = failed.Count, failed.First
	if s.Ending != nil {
		r.EndReason = s.Ending.Reason
	}
	if s.Ending != nil && s.Ending.Err != nil {
		r.Error = fmt.Sprintf("%.500s", s.Ending.Err)
	}
	if step := len(now.Shares); step < len(s.Job.Steps) {
		r.Step = fmt.Sprintf("%.500s", s.Job.Steps[step].Name)
	}
	return r
}

// mostWorkers uses the present plan only for steps that have not run yet. Finished steps may have run under another
// grant.
func (s Snapshot) mostWorkers() int {
	most := max(s.State.Workers, s.Use.MostWorkers)
	for index, step := range s.Plan.Steps {
		finished := index < len(s.State.Shares) && s.State.Workers > 0 // an older Allot kept no count
		if running := s.Use.MostWorkers > 0 && s.Use.Step == &s.Job.Steps[index]; !finished && !running {
			most = max(most, step.Workers)
		}
	}
	return most
}

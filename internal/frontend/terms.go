package frontend

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"allot/internal/advice"
	"allot/internal/job"
	"allot/internal/size"
	"allot/internal/terms"
	"allot/plan"
)

// Terms takes each figure from the user's flag, else from the client or the batch system, else from the host.
func (o *Order) Terms() *terms.Terms {
	options, init := o.options, o.init
	t := &terms.Terms{
		Host: o.host, Wording: o.wording(), GPU: o.gpuRequest(), Notes: slices.Clip(o.notes),
		Name: terms.Name{
			Task: init.TaskName, App: init.AppName, PlanClass: init.PlanClass, AppVersion: init.AppVersion, GPUUsage: init.GPUUsage,
			GPUVersion: o.isGPUVersion(), CPUs: init.CPUs, CmdlineTail: options.CmdlineTail,
		},
		Folders: terms.Folders{Slot: o.folder, Project: init.ProjectDir, Data: init.BoincDir, Reused: o.inSlot},
		Restarts: terms.Restarts{
			KeepsState: options.KeepsState(), Automatic: o.attached, StockFiles: o.endsAsBoinc(),
			Fresh:   options.Fresh && !o.attached, // the client would pass the flag at every restart
			CPUTime: init.CPUTime, Elapsed: init.Elapsed,
		},
		// The client's levels start at 0, and are negative if unset.
		Priority: terms.Priority{
			Keep: init.NoPriorityChange, Background: o.inSlot,
			Forced: job.Priority(max(0, init.Priority+1)), Special: job.Priority(max(0, init.SpecialPriority+1)),
		},
		Preferences: terms.Preferences{CPUPercent: init.CPUPercent, BusyMemory: init.BusyMemory, IdleMemory: init.IdleMemory, Disk: o.diskPreferences()},

		Args: options.Args, OneProgram: options.Command != nil, InBatchJob: o.batch.System != "", NoCPULimit: options.NoCPULimit,
		LimitCPUCount: options.LimitCPUCount, Volunteer: options.Volunteer, IgnoredSetting: o.file.ignored(),
		NoLearning: options.NoLearning || options.HostFile != "" || !options.KeepsState(),
		PaysCredit: o.inSlot, ShowsPage: o.attached, RunTimeTrickle: options.Trickle, DiskBound: init.DiskBound, Deadline: init.Deadline,
		Sporadic:         options.Sporadic,
		Temperature:      o.temperatureLimit(),
		CheckpointPeriod: max(time.Second, cmp.Or(init.CheckpointPeriod, time.Minute)),
	}
	t.Sandbox, t.SandboxFromFile, t.Wording.SandboxSetting = o.sandbox()
	t.Grant, t.Memory = o.grant(t.Wording), o.memoryBounds(t.Wording)
	if t.Grant.Standalone && options.HostFile == "" && options.CPUs > o.host.CPUs {
		t.Notes = append(t.Notes, fmt.Sprintf("%s is %g, but %s has only %g", t.Wording.Flag("cpus"), options.CPUs, o.host.CPUsSource, o.host.CPUs))
	}
	return t
}

func (o *Order) diskPreferences() terms.DiskPreferences {
	if !o.attached { // an init_data.xml that no client has just written may be from another host
		return terms.DiskPreferences{}
	}
	return terms.DiskPreferences{
		DataDir: o.init.BoincDir, DiskSize: o.init.DiskSize,
		MaxUsedGB: o.init.DiskMaxUsedGB, MaxUsedPercent: o.init.DiskMaxUsedPercent, MinFreeGB: o.init.DiskMinFreeGB,
	}
}

func (o *Order) wording() terms.Wording {
	w := terms.Wording{FlagPrefix: "--", MemoryRemedy: "Close other programs, or run fewer tasks at once"}
	if o.options.AsWrapper {
		w.FlagPrefix = "--allot-"
	}
	if o.inSlot {
		w.MemoryRemedy = "Close other programs, let BOINC use more memory, or lower max_concurrent in app_config.xml"
	}
	w.CPUSetting = o.cpuSetting(w)
	return w
}

// cpuSetting names the setting that the CPU grant comes from, in the order of grantedCPUs.
func (o *Order) cpuSetting(w terms.Wording) string {
	switch {
	case o.inSlot && o.options.CPUs == 0:
		return advice.Setting(o.isGPUVersion())
	case o.batch.CPUs > 0 && o.options.CPUs == 0:
		return o.batch.CPUSetting()
	}
	return w.Flag("cpus")
}

// An old client tells of the card only with --device.
func (o *Order) isGPUVersion() bool {
	return o.inSlot && (o.init.GPUUsage > 0 || o.init.GPUDevice >= 0 || o.options.Device != nil)
}

func (o *Order) grant(w terms.Wording) plan.Grant {
	g := plan.Grant{
		Workers: o.options.Workers, MaxThreads: o.options.MaxThreads, FpopsEstimate: o.init.FpopsEstimate, FpopsBound: o.init.FpopsBound,
		Standalone: o.runsNow && !o.inSlot, CPUSetting: w.CPUSetting,
	}
	if !o.runsNow && !o.inSlot && o.batch.System == "" { // such a dry run stands for a task under a client
		g.CPUSetting = advice.Setting(advice.UsesGPU(o.Job))
	}
	g.CPUs, g.CPUsSource = o.grantedCPUs(w)
	g.Memory, g.MemoryLimit, g.MemorySource = o.grantedMemory(w)
	if room := o.host.CommitRoom; room > 0 && room < g.Memory {
		g.Memory, g.MemorySource = room, g.MemorySource+", lowered to what Windows can still commit"
	}
	return g
}

func (o *Order) grantedCPUs(w terms.Wording) (cpus float64, source string) {
	switch {
	case o.options.CPUs > 0:
		return o.options.CPUs, w.Flag("cpus")
	case o.inSlot:
		return o.init.CPUs, cmp.Or(o.options.AssumedSource, "the BOINC client")
	case o.batch.CPUs > 0:
		return o.batch.CPUs, o.batch.CPUsSource
	case o.options.DefaultCPUs > 0 && o.options.DefaultCPUs < o.host.CPUs:
		return o.options.DefaultCPUs, "the default; try --cpus"
	}
	return o.host.CPUs, o.host.CPUsSource
}

func (o *Order) grantedMemory(w terms.Wording) (planFor, limit uint64, source string) {
	if o.options.Memory > 0 {
		return o.options.Memory, o.options.Memory, w.Flag("memory")
	}
	planFor, limit, source = o.host.Memory, o.host.Memory, o.host.MemorySource
	lower := func(smaller, larger uint64, why string) {
		if smaller < planFor {
			planFor, source = smaller, why
		}
		limit = min(limit, larger)
	}
	smaller, larger := o.preferredMemory()
	lower(smaller, larger, "BOINC's memory preferences")
	if grant := o.options.MemoryGrant; grant > 0 {
		lower(grant, grant, "--memory_size_mb")
	}
	if grant := o.batch.Memory; grant > 0 {
		lower(grant, grant, o.batch.MemorySource)
	}
	return planFor, limit, source
}

// preferredMemory returns the volunteer's two limits, for a busy and an idle host, the smaller first.
func (o *Order) preferredMemory() (smaller, larger uint64) {
	ram := min(cmp.Or(o.init.HostMemory, float64(o.host.Memory)), size.Max)
	busy, idle := cmp.Or(o.init.BusyMemory, o.init.IdleMemory, 1), cmp.Or(o.init.IdleMemory, o.init.BusyMemory, 1)
	return uint64(ram * min(busy, idle)), uint64(ram * max(busy, idle))
}

func (o *Order) memoryBounds(w terms.Wording) terms.MemoryBounds {
	b := terms.MemoryBounds{Ceiling: o.host.Memory, CeilingSource: o.host.MemorySource}
	lower := func(limit uint64, why string) {
		if limit > 0 && limit < b.Ceiling {
			b.Ceiling, b.CeilingSource = limit, why
		}
	}
	lower(uint64(o.init.HostMemory), "this host")
	if o.attached && o.options.Volunteer.IsLikely("memory") {
		b.ByVolunteer = o.options.Memory
	} else {
		lower(o.options.Memory, w.Flag("memory"))
	}
	lower(o.options.MemoryGrant, "--memory_size_mb")
	lower(o.batch.Memory, o.batch.MemorySource)
	if b.Shared = o.inSlot && o.options.Memory == 0; b.Shared { // --allot-memory replaces the preferences for this task
		b.SharedAlways, b.SharedAtMost = o.preferredMemory()
	}
	return b
}

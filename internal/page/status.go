package page

import (
	"cmp"
	"time"

	"allot/internal/advice"
	"allot/internal/appconfig"
	"allot/internal/profile"
	"allot/internal/status"
	"allot/internal/timeline"
)

// Before this many seconds, a task's use is mostly a program's start-up.
const useSettles = 10

// statusOf returns what the top of the page says of a task.
func statusOf(now status.Snapshot, paused bool) timeline.Status {
	s := timeline.Status{
		At: time.Now(), Name: now.TaskName(), Report: now.Report(), Paused: paused, WaitsFor: now.WaitsFor,
		SecondsLeft: now.WholeSecondsLeft(), Deadline: now.Terms.Deadline, FullCredit: now.Plan.Credit,
	}
	if now.Terms.OneProgram {
		s.Name = now.Job.Steps[0].Name
	}
	if a := advise(now); a.Fits {
		s.AppConfig, s.Reasons = appconfig.Render(a.Setting), append(a.Reasons, a.Warnings...)
	}
	return s
}

// advise goes by what the whole job declares, or by what this task was seen to need if that is more.
func advise(now status.Snapshot) advice.Advice {
	t := now.Terms
	m := advice.Machine{
		CPUs: t.Host.CPUs, Memory: t.Host.Memory, GPUs: now.Cards,
		CPUPercent: t.Preferences.CPUPercent, BusyMemory: t.Preferences.BusyMemory, IdleMemory: t.Preferences.IdleMemory,
	}
	need := advice.JobNeed(cmp.Or(now.Sized, now.Job), m)
	need.App, need.PlanClass = cmp.Or(t.Name.App, UnknownApp), t.Name.PlanClass
	if t.GPU.OnlyIfGiven {
		need.GPU = now.Card.Given
	}
	if s := now.State; s.Wall >= useSettles {
		if used := max(now.WantedCPUs(), s.CPU/s.Wall); used > need.CPUs {
			need.CPUs, need.Measured = used, true
		}
	}
	need.Memory = max(need.Memory, profile.WithMargin(now.State.PeakMemory))
	return advice.Decide(need, m, false)
}

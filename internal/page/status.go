package page

import (
	"cmp"
	"time"

	"allot/internal/advice"
	"allot/internal/appconfig"
	"allot/internal/status"
	"allot/internal/timeline"
)

// statusOf returns what the top of the page says of a task.
func statusOf(now status.Snapshot, paused bool) timeline.Status {
	s := timeline.Status{
		At: time.Now(), Name: now.TaskName(), Report: now.Report(), Paused: paused, WaitsFor: now.WaitsFor,
		SecondsLeft: now.WholeSecondsLeft(), Deadline: now.Terms.Deadline, FullCredit: now.Plan.Credit,
		RecentCPUs: now.Use.RecentCPUs, HeldBack: now.HeldBack(), Celsius: now.Celsius,
	}
	if now.Terms.OneProgram {
		s.Name = now.Job.Steps[0].Name
	}
	if a := advise(now); a.Fits {
		s.AppConfig, s.Reasons = appconfig.Render(a.Setting), append(a.Reasons, a.Warnings...)
	}
	return s
}

func advise(now status.Snapshot) advice.Advice {
	need := now.Need()
	need.App = cmp.Or(need.App, UnknownApp)
	return advice.Decide(need, now.Machine(), false)
}

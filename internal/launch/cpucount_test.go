package launch

import (
	"testing"

	"allot/internal/job"
	"allot/internal/proc"
	"allot/internal/terms"
	"allot/plan"
	"allot/scheduler"
)

func TestEachProgramsShareOfTheCPUs(t *testing.T) {
	program := []job.Text{"app"}
	main, third := scheduler.Role{Kind: scheduler.Main}, scheduler.Role{Kind: scheduler.QueueUnit, Worker: 2}
	for name, c := range map[string]struct {
		step    job.Step
		grant   float64
		planned plan.Step
		role    scheduler.Role
		want    proc.CPUShare
	}{
		"one program":                {job.Step{Command: program}, 4.5, plan.Step{Threads: 4}, main, proc.CPUShare{Count: 4, Of: 4}},
		"with the job's threads":     {job.Step{Command: program}, 8, plan.Step{Threads: 2}, main, proc.CPUShare{Count: 2, Of: 2}},
		"memory for two of its own":  {job.Step{Command: program, Workers: &job.Workers{}}, 8, plan.Step{Workers: 2, Threads: 4}, main, proc.CPUShare{Count: 8, Of: 8, Unlisted: 4}},
		"two of its own, one thread": {job.Step{Command: program, Workers: &job.Workers{}}, 8, plan.Step{Workers: 2, Threads: 1}, main, proc.CPUShare{Count: 2, Of: 2}},
		"many light ones":            {job.Step{Command: program, Workers: &job.Workers{}}, 4, plan.Step{Workers: 25, Threads: 1}, main, proc.CPUShare{Count: 4, Of: 4}},
		"no workers at all":          {job.Step{Command: program, Workers: &job.Workers{}}, 0.5, plan.Step{Threads: 1}, main, proc.CPUShare{Count: 1, Of: 1}},
		"a queue's worker":           {job.Step{Workers: &job.Workers{Command: program}}, 8, plan.Step{Workers: 3, WorkerThreads: 2}, third, proc.CPUShare{First: 4, Count: 2, Of: 6}},
		"more workers than CPUs":     {job.Step{Workers: &job.Workers{Command: program}}, 1.5, plan.Step{Workers: 5, WorkerThreads: 1}, third, proc.CPUShare{First: 2, Count: 1, Of: 2}},
		"beside a pool":              {job.Step{Command: program, Workers: &job.Workers{Command: program}}, 8, plan.Step{Workers: 3, Threads: 2, WorkerThreads: 2}, main, proc.CPUShare{Count: 8, Of: 8}},
	} {
		s := Setting{Job: &job.Job{Steps: []job.Step{c.step}}, Terms: &terms.Terms{LimitCPUCount: true}, Plan: plan.Plan{CPUs: c.grant, Steps: []plan.Step{c.planned}}}
		values := s.Values(0)
		if c.role.Kind != scheduler.Main {
			values.Threads = c.planned.WorkerThreads
		}
		if got := s.cpuShare(0, c.role, values); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestOnlyTheClientsCPUTasksOfAWholeCPUAreIdle(t *testing.T) {
	for name, c := range map[string]struct {
		underClient, card bool
		grant             float64
		want              bool
	}{
		"a CPU task":     {underClient: true, grant: 1, want: true},
		"a part of one":  {underClient: true, grant: 0.9},
		"with a card":    {underClient: true, card: true, grant: 2},
		"at a desk, too": {grant: 1},
	} {
		s := Setting{Job: &job.Job{}, Terms: &terms.Terms{Priority: terms.Priority{Background: c.underClient}}, Plan: plan.Plan{CPUs: c.grant}}
		s.Card.Given = c.card
		var spec proc.Spec
		if s.setPriority(&spec, job.PriorityLowest); spec.Idle != c.want {
			t.Errorf("%s: got idle = %v", name, spec.Idle)
		}
	}
}

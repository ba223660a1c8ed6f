package wrapper

import (
	"github.com/rs/zerolog"

	"allot/gpu"
	"allot/internal/admit"
	"allot/internal/frontend"
	"allot/internal/host"
	"allot/internal/job"
	"allot/internal/launch"
	"allot/internal/proc"
	"allot/internal/terms"
	"allot/internal/usage"
	"allot/plan"
)

// Setup is a task that is ready to start: its job, what it was granted, and the plan for that.
type Setup struct {
	Job   *job.Job
	Host  host.Host
	Grant plan.Grant
	Plan  plan.Plan

	terms terms.Terms
	card  gpu.Assignment
}

// Prepare reads the job, finds the grant and makes the plan. It starts no program of the job and
// writes nothing.
func Prepare(options Options) (*Setup, error) {
	order := frontend.Read(frontend.Options(options))
	if order.Problem != nil {
		return nil, order.Problem.Err
	}
	if mistake := order.Mistake(); mistake != nil {
		return nil, mistake.Err()
	}
	given, noLog, noWake := order.Terms(), zerolog.Nop(), func() {}
	s := &Setup{Job: order.Job, Host: given.Host, terms: *given}
	gpus := gpu.NewMonitor(given.GPU, given.Host.GPUs, noLog, noWake)
	gpus.AwaitProbe()
	defer proc.AwaitStoppedHelpers()
	s.Host.GPUs = gpus.Cards()
	if err := gpus.Assign(s.Job); err != nil {
		return s, err
	}
	s.card = gpus.Assignment()
	var learned admit.Learned
	learned.Steps, learned.Problem = usage.NewHistory(s.Job, noLog, noWake).Load(given, s.card)
	allotment := admit.Plan(admit.Task{Job: s.Job, Terms: given, Card: s.card, Learned: learned})
	s.Grant, s.Plan = allotment.Grant, allotment.Plan
	return s, nil
}

// Values returns what the macros stand for in a step's main program, or outside any step for -1.
func (s *Setup) Values(step int) *job.Values {
	return launch.Setting{Job: s.Job, Terms: &s.terms, Plan: s.Plan, Card: s.card}.Values(step)
}

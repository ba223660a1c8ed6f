package scheduler

import (
	"time"

	"allot/internal/proc"
	"allot/plan"
)

const (
	firstBackOff, longestBackOff = 250 * time.Millisecond, 30 * time.Second
	// A worker's count of crashes starts again once it has run this long, or a task of weeks would run out of retries.
	healthyAfter = 10 * time.Minute
	// Starting can block for a moment, and the client must be answered in between.
	startsAtOnce = 4
)

// program is a step with a main program, and perhaps workers that serve beside it.
type program struct {
	started        bool
	awaitsChildren bool // the main program has ended well, and its children still work
	startedAt      time.Duration
	servers        []server
}

type server struct {
	waiting bool
	dueAt   time.Duration
	crashes int
}

func newProgram(config Config) *program {
	p := &program{}
	if config.Step.HasPool() {
		for range config.Workers {
			p.servers = append(p.servers, server{waiting: true})
		}
	}
	return p
}

func (p *program) advance(r *Run, now Clock) time.Duration {
	if p.awaitsChildren && r.processes.Count(r.withoutServers) == 0 {
		r.decide(Finished, Failure{}, settleTime(proc.Exit{Heeds: true}, now.Running-p.startedAt), now)
		return 0
	}
	if r.processes.Paused() {
		return idle
	}
	wait, starts := idle, 0
	if p.awaitsChildren {
		wait = 10 * recountEvery // the last child is usually ours, and its end wakes us
	}
	for i := range p.servers {
		s := &p.servers[i]
		switch {
		case !s.waiting:
		case s.dueAt > now.Running:
			wait = min(wait, s.dueAt-now.Running)
		case starts == startsAtOnce:
			return 0
		default:
			s.waiting = false
			starts++
			first, count := plan.Share(max(r.Step.Workers.Units, len(p.servers)), len(p.servers), i)
			if !p.start(r, Role{Kind: Server, Worker: i, Unit: first, Units: count}, now) {
				return 0
			}
		}
	}
	if !p.started {
		p.started, p.startedAt = true, now.Running
		p.start(r, Role{Kind: Main}, now)
	}
	return wait
}

func (*program) start(r *Run, role Role, now Clock) bool {
	_, err := r.start(role, now)
	if err != nil {
		r.decide(Failed, Failure{Role: role, Err: err}, 0, now)
	}
	return err == nil
}

func (r *Run) withoutServers(family proc.Family) bool {
	s, ok := r.running[family]
	return r.Scope(family) && (!ok || s.role.Kind != Server)
}

func (p *program) exited(r *Run, s *started, exit proc.Exit, now Clock) {
	failure := Failure{Role: s.role, Program: s.program, Exit: exit}
	settle := settleTime(exit, now.Running-s.at)
	switch {
	case s.role.Kind == Server:
		if r.phase == working && !exit.OK() {
			p.crashed(r, failure, now.Running-s.at, now)
		}
	case !exit.OK():
		r.decide(Failed, failure, settle, now)
	case r.Trusted:
		r.decide(Finished, Failure{}, 0, now)
	case r.Step.WaitForChildren:
		p.awaitsChildren = true
	default: // even after a worker's last crash: workers often die of the main program's end
		r.decide(Finished, Failure{}, settle, now)
	}
}

func (p *program) crashed(r *Run, failure Failure, ran time.Duration, now Clock) {
	s := &p.servers[failure.Role.Worker]
	if ran >= healthyAfter {
		s.crashes = 0
	}
	s.crashes++
	failure.Attempts = s.crashes
	if s.crashes > r.Step.Workers.Retries {
		r.decide(Failed, failure, settleTime(failure.Exit, ran), now)
		return
	}
	r.processes.Kill(proc.Only(failure.Exit.Family))
	delay := backOff(s.crashes)
	s.waiting, s.dueAt = true, now.Running+delay
	r.processes.Retrying(failure, delay)
}

func backOff(failures int) time.Duration {
	return min(firstBackOff<<min(failures-1, 10), longestBackOff)
}

func (*program) signalled(*Run, Clock) {}

func (*program) settleLater(time.Duration) {}

package admit

import (
	"errors"
	"math"
	"time"

	"allot/internal/ending"
	"allot/internal/ledger"
	"allot/internal/status"
	"allot/internal/terms"
)

const (
	// An entry that somebody reads, as with 'watch allot status', is rewritten this often.
	watchedEvery = 5 * time.Second
	// A shorter suspension may be the client's own CPU throttle, which comes again every few seconds.
	briefPause = 5 * time.Second
	// Memory that moves by less than this, or by less than a twentieth, changes no other task's plans.
	memoryNoise = 2e6
	// The client looks only once a minute for tasks whose delay is over.
	lateReturn = 2 * time.Minute
)

// listing is the task's entry in the ledger, which other tasks and 'allot status' read.
type listing struct {
	entry       ledger.Entry // as last written
	describedAt time.Time
	condition   status.Condition // then

	suspendedAt time.Time // zero while the task runs
	throttledAt time.Time // when a brief pause last ended
}

func (l *listing) holdsClaim() bool {
	return l.entry.State == ledger.Running || l.entry.State == ledger.Suspended
}

func used(now status.Snapshot) ledger.Amount {
	if now.Activity.Name == "" {
		return ledger.Amount{}
	}
	return ledger.Amount{RAM: now.Usage.Memory, GPU: now.GPUNow.Memory}
}

// noteSuspension follows the task's pauses.
func (l *listing) noteSuspension(suspended bool) {
	switch wasSuspended := !l.suspendedAt.IsZero(); {
	case suspended && !wasSuspended:
		l.suspendedAt = time.Now()
	case !suspended && wasSuspended:
		if time.Since(l.suspendedAt) < briefPause {
			l.throttledAt = time.Now()
		}
		l.suspendedAt = time.Time{}
	}
}

// runState lists a task that the client throttles as running, or its entry would be rewritten every second.
func (l *listing) runState(now status.Snapshot) string {
	l.noteSuspension(now.Suspended)
	if throttled := time.Since(l.throttledAt) < time.Minute; now.Suspended && (!throttled || time.Since(l.suspendedAt) >= briefPause) {
		return ledger.Suspended
	}
	return ledger.Running
}

// describe returns the entry of a running task, without its claim.
func (l *listing) describe(now status.Snapshot) ledger.Entry {
	e := ledger.Entry{
		Slot: now.Terms.Folders.Slot, Task: now.TaskName(), App: now.Terms.Name.App,
		GPU: now.Card.UUID, Cgroup: now.Terms.Host.MemoryCgroup,
		State: l.runState(now), Step: now.Activity.Name, Workers: now.Activity.Workers, Used: used(now), Remedy: now.Remedy(),
		CPUs: now.Plan.CPUs, Progress: now.FractionDone(), Credit: now.Credit(), SecondsLeft: now.WholeSecondsLeft(),
		Celsius: math.Round(now.Celsius), MaxTemperature: now.Terms.Temperature.Celsius, Cooling: now.SlowedByHeat(),
	}
	for _, card := range claimedCards(now.Job, now.Card)[1:] {
		if card.UUID != "" {
			e.MoreGPUs = append(e.MoreGPUs, card.UUID)
		}
	}
	if now.Terms.Restarts.Automatic {
		e.Given = given(now.Terms)
	}
	if rate := now.Use.RecentCPUs; e.State == ledger.Running && rate != nil {
		e.CPUsUsed = math.Round(100**rate) / 100
	} else {
		e.Measuring = e.State == ledger.Running
	}
	l.describedAt, l.condition = time.Now(), now.Condition()
	return e
}

func given(t *terms.Terms) ledger.Given {
	return ledger.Given{
		Project: t.Folders.Project, PlanClass: t.Name.PlanClass, CPUs: t.Name.CPUs, GPUVersion: t.Name.GPUVersion, GPUUsage: t.Name.GPUUsage,
		CmdlineTail: t.Name.CmdlineTail, Sandbox: t.Sandbox,
		SandboxFrom:     origin(t, "sandbox", t.SandboxFromFile),
		TemperatureFrom: origin(t, "max-temperature", t.Temperature.FromFile),
	}
}

// origin says where the volunteer has made a setting: on the command line, or in allot.toml. It returns "" if they
// have not made it.
func origin(t *terms.Terms, flag string, fromFile bool) string {
	switch {
	case t.Volunteer.IsCertain(flag):
		return ledger.FromVolunteersFlag
	case fromFile:
		return ledger.FromSettings
	}
	return ""
}

// hasChanged reports whether the entry is now wrong in more than its progress and its rate.
func (l *listing) hasChanged(now status.Snapshot) bool {
	differs := func(now, then uint64) bool {
		return math.Abs(float64(now)-float64(then)) > max(float64(then)/20, memoryNoise)
	}
	e := l.entry
	return l.runState(now) != e.State || now.Condition() != l.condition || now.Activity.Name != e.Step || now.FractionDone() < e.Progress ||
		differs(used(now).RAM, e.Used.RAM) || differs(used(now).GPU, e.Used.GPU)
}

// isDue reports whether the entry should be rewritten now. To spare the volunteer's disk, an entry that nobody reads
// is rewritten only once in each checkpoint period.
func (g *Gate) isDue(now status.Snapshot) bool {
	age := time.Since(g.listing.describedAt)
	return g.listing.entry.State == ledger.Running &&
		(age >= now.Terms.CheckpointPeriod || (age >= watchedEvery && g.host.ledger != nil && g.host.ledger.WasRead()))
}

// Publish keeps the entry of a running task up to date.
func (g *Gate) Publish(now status.Snapshot) {
	if !g.Busy() && g.listing.holdsClaim() && (g.listing.hasChanged(now) || g.isDue(now)) {
		entry := g.listing.describe(now)
		entry.Claim = g.allotment.claimBeside(now.Activity, len(now.State.Shares)) // the largest step may be behind us
		g.write(entry)
	}
}

// StepAside lets younger tasks go first, for a task that is suspended while it waits.
func (g *Gate) StepAside() {
	if entry := g.listing.entry; !g.Busy() && entry.State == ledger.Waiting && !entry.Blocked {
		entry.Blocked = true
		g.write(entry)
	}
}

// ListMistake lists a task that waits for the volunteer to correct something, so that 'allot status' shows it.
// It claims nothing. end is nil for a wait in process. The gate must not be busy.
func (g *Gate) ListMistake(now status.Snapshot, text string, end *ending.Ending) {
	if end == nil && g.listing.entry.Mistake == text {
		return
	}
	entry := g.listing.describe(now)
	entry.State, entry.Blocked, entry.Mistake, entry.CPUs, entry.Measuring = ledger.Waiting, true, text, now.Terms.Grant.CPUs, false
	if end != nil {
		entry.ReturnsBy = time.Now().Add(end.Delay + lateReturn)
	}
	g.write(entry)
}

func (g *Gate) write(entry ledger.Entry) {
	host := g.host
	g.listing.entry = entry
	g.worker.Start(func() answer { return answer{problem: errors.Join(host.join(), host.write(entry))} })
}

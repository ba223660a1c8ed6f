package admit

import (
	"time"

	"github.com/rs/zerolog"

	"allot/internal/background"
	"allot/internal/console"
	"allot/internal/ledger"
	"allot/internal/plural"
	"allot/internal/size"
	"allot/internal/state"
	"allot/internal/status"
)

// A task that waits in process asks again this often. For a card it asks less often, since each look wakes the driver.
const askAgainAfter, askCardAgainAfter = time.Second, 5 * time.Second

// A running task that got less than its grant asks for the rest this often.
const askForMoreAfter = 10 * time.Second

// Gate owns a task's grant and plan, and its entry in the ledger through which the host's tasks share memory. It reads
// and writes the ledger in the background, so no method waits for the disk or for another task.
type Gate struct {
	log    zerolog.Logger
	host   *hostAccess
	worker background.Worker[answer]

	learned   Learned
	allotment Allotment
	admitted  bool
	shortage  Shortage // what the task is waiting for, if anything
	owedMore  bool     // a changed grant would allow a larger plan than was free
	askAgain  time.Time

	asked   *question // the one whose answer counts; nil with none open
	unsent  bool      // the worker was busy when it was asked
	listing listing

	waits    waitRecord
	outgrown state.Outgrown

	ledgerWarnings, grantChanges console.Repeats
}

// NewGate returns the gate of a task that is known in the ledger by name. The gate calls wake, from
// another goroutine, when there is something to Collect.
func NewGate(name, dataDir string, disk Disk, log zerolog.Logger, wake func()) *Gate {
	return &Gate{log: log, host: &hostAccess{name: name, dataDir: dataDir, disk: disk}, worker: background.NewWorker[answer](wake)}
}

// Restore takes the gate's part of a saved state.
func (g *Gate) Restore(saved state.State) {
	g.waits = waitRecord{saved.Waits, saved.WaitingSince, saved.Step.DiskWaits, saved.Step.DiskWaitAt}
	g.outgrown = saved.Step.Outgrown
}

// SaveTo fills in the gate's part of the state.
func (g *Gate) SaveTo(now *state.State) {
	now.Waits, now.WaitingSince = g.waits.exits, g.waits.since
	now.Step.DiskWaits, now.Step.DiskWaitAt, now.Step.Outgrown = g.waits.forDisk, g.waits.diskWaitAt, g.outgrown
}

// UseLearned has later plans raise the job's figures to these.
func (g *Gate) UseLearned(learned Learned) { g.learned = learned }

// Allotment returns the grant and the plan in force. It is empty until the first Ask.
func (g *Gate) Allotment() Allotment { return g.allotment }

// Admitted reports whether a step may start under the allotment.
func (g *Gate) Admitted() bool { return g.admitted && !g.Deciding() }

// Deciding reports whether an answer is still to come.
func (g *Gate) Deciding() bool { return g.asked != nil }

// Busy reports whether work is under way in the background.
func (g *Gate) Busy() bool { return g.worker.Busy() }

// WaitsFor returns the message that says which memory the task is waiting for, or "".
func (g *Gate) WaitsFor() string {
	if g.shortage.Of == RAM || g.shortage.Of == GPUMemory {
		return g.shortage.Message
	}
	return ""
}

// MayAskAgain reports whether a task that was told to Wait has waited long enough.
func (g *Gate) MayAskAgain() bool { return !time.Now().Before(g.askAgain) }

// NeedsCard reports whether the answer depends on how much of the task's card is free.
func (g *Gate) NeedsCard() bool {
	return g.allotment.least().GPU > 0 && g.allotment.task.Card.UUID != ""
}

func (g *Gate) task(now status.Snapshot) Task {
	return Task{
		Job: now.Job, Terms: now.Terms, Card: now.Card, Learned: g.learned,
		Finished: len(now.State.Shares), Outgrown: g.outgrown, OwnFigures: g.allotment.task.OwnFigures,
	}
}

// Ask requests admission for the task's next step. Collect gives the decision.
func (g *Gate) Ask(now status.Snapshot) {
	// Waiting tasks go in the order in which they began to wait. After the clock is set back, this task's time would
	// lie in the future, and every new task would overtake it.
	if clock := time.Now().Round(0); g.waits.since.IsZero() || g.waits.since.After(clock) {
		g.waits.since = clock
	}
	g.admitted, g.allotment = false, Plan(g.task(now))
	g.submit(now, nil)
}

// Regrant takes in changed terms. The new limits hold at once, but the plan needs no more memory than
// the task has claimed until Collect gives the decision.
func (g *Gate) Regrant(now status.Snapshot) {
	before := g.allotment
	if before.task.Terms == nil || before.task.Terms.SameGrant(now.Terms) { // nil until the first Ask
		return
	}
	g.allotment = Plan(g.task(now))
	if after := g.allotment.Plan; (after.CPUs != before.Plan.CPUs || after.MemoryLimit != before.Plan.MemoryLimit) && g.grantChanges.Within(20) {
		effect := "a program that is running keeps its workers"
		if step := now.Activity.Step; step != nil && step.IsQueue() {
			effect = "the queue follows at its next unit"
		}
		g.log.Info().Msgf("the grant has changed to %s and %s; %s", plural.Of(after.CPUs, "CPU"), size.Format(after.MemoryLimit), effect)
	}
	switch {
	case g.listing.holdsClaim():
		held := before.holding(now)
		g.allotment = g.allotment.fittedTo(freeMemory{always: held.Claim.RAM, atMost: held.Claim.RAM})
		if g.asked != nil && g.asked.facts.Holding == nil { // a retry is being decided
			g.submit(now, nil)
		} else {
			g.submit(now, held)
		}
	case g.Deciding():
		g.submit(now, nil)
	}
}

func (a Allotment) holding(now status.Snapshot) *Holding {
	return &Holding{Claim: a.claimBeside(now.Activity, len(now.State.Shares)), Used: used(now), Running: now.Activity}
}

// Reconsider asks again, now and then, for a running task that got less than its changed grant. The
// tasks that had the rest may have ended since.
func (g *Gate) Reconsider(now status.Snapshot) {
	if g.owedMore && !g.Deciding() && g.MayAskAgain() && !now.Suspended {
		g.submit(now, g.allotment.holding(now))
	}
}

// submit replaces any open question, and sends the new one as soon as the worker is free.
func (g *Gate) submit(now status.Snapshot, holding *Holding) {
	if g.host.leaving.Load() {
		return
	}
	g.asked, g.unsent = &question{
		facts: Facts{
			Task: g.task(now), Cards: now.Cards, HasWork: now.HasWork(), Waits: g.waits.at(now),
			Holding: holding, WaitingSince: g.waits.since,
		},
		entry:     g.listing.describe(now),
		fraction:  now.State.Step.Record(),
		checkDisk: holding == nil && g.shortage.Of == Nothing, // a task that waits for memory asks every second, and checks the disk only the first time
	}, true
	g.sendQuestion()
}

func (g *Gate) sendQuestion() {
	if q, host := g.asked, g.host; g.unsent && !g.worker.Busy() {
		g.unsent = false
		g.worker.Start(func() answer { return host.decide(q) })
	}
}

func (g *Gate) forgetQuestion() { g.asked, g.unsent = nil, false }

// Collect takes in what has ended in the background, and returns the decision if that was one.
func (g *Gate) Collect() (decision Decision, decided bool) {
	a, ended := g.worker.Take()
	if !ended {
		return Decision{}, false
	}
	if a.problem != nil && g.ledgerWarnings.Within(1) {
		g.log.Warn().Msgf("cannot rely on the host's ledger, so the task runs on the job's own figures: %.300s", a.problem)
	}
	if a.entry != nil {
		g.listing.entry = *a.entry
	}
	if a.question == nil || a.question != g.asked { // the facts have changed since
		g.sendQuestion()
		return Decision{}, false
	}
	g.forgetQuestion()
	g.apply(a.question, a.decision)
	return a.decision, true
}

func (g *Gate) apply(q *question, d Decision) {
	g.allotment, g.admitted = d.Allotment, d.Verdict == Run
	if g.owedMore = q.facts.Holding != nil && d.Allotment.reduced; q.facts.Holding != nil {
		g.askAgain = time.Now().Add(askForMoreAfter)
		return
	}
	switch {
	case d.Verdict == Run:
		g.waits.since = time.Time{}
	case d.Verdict == Wait:
		if g.shortage.Of == Nothing {
			g.log.Warn().Msg(d.Shortage.Message)
		}
		if g.askAgain = time.Now().Add(askAgainAfter); d.Shortage.Of == GPUMemory {
			g.askAgain = time.Now().Add(askCardAgainAfter)
		}
	case d.Shortage.Of == DiskSpace:
		g.waits.countDiskWait(q.facts.Waits, q.fraction)
	case d.Verdict == Postpone:
		g.waits.exits++
	}
	if g.shortage = d.Shortage; g.WaitsFor() == "" {
		g.waits.since = time.Time{} // only a wait for memory has a place in the queue
	}
}

// Checkpointed notes that the task has saved work. The client then resets its count of temporary exits.
func (g *Gate) Checkpointed() { g.waits.exits = 0 }

// RestartStep forgets the step's waits for the disk, which were counted from a progress that is now lost.
func (g *Gate) RestartStep() { g.waits.forDisk, g.waits.diskWaitAt = 0, 0 }

// StepFinished forgets what the gate knew of the step.
func (g *Gate) StepFinished() {
	g.outgrown, g.waits.forDisk, g.waits.diskWaitAt = state.Outgrown{}, 0, 0
}

// StopAsking drops an open question, for a task that is ending.
func (g *Gate) StopAsking() {
	g.host.leaving.Store(true)
	g.forgetQuestion()
}

// Leave ends the task's claim. A task that was postponed for memory keeps its place in the queue. The
// gate must not be busy.
func (g *Gate) Leave(postponed bool) {
	if g.host.ledger != nil {
		g.host.ledger.Leave(postponed && g.listing.entry.State == ledger.Waiting)
	}
}

package admit

import (
	"errors"
	"sync/atomic"
	"time"

	"allot/internal/ledger"
)

// A task waits this long for the ledger's lock. It then decides without the lock, since the task that holds it may be
// stopped.
const turnPatience = 3 * time.Second

// Disk checks whether the task could save its work.
type Disk interface {
	Reserve(bound float64) error
	Probe() error
}

// hostAccess does the gate's I/O. While the gate's worker runs, other goroutines may use only the field leaving.
type hostAccess struct {
	name, dataDir string
	disk          Disk
	leaving       atomic.Bool

	triedToJoin bool
	ledger      *ledger.Ledger // nil if it cannot be used
}

// question is a request for a decision. Nobody changes it once it is asked.
type question struct {
	facts     Facts        // all but the supply and the time
	entry     ledger.Entry // the task's, before the decision
	fraction  float64      // of the step, for the record of a wait for the disk
	checkDisk bool
}

type answer struct {
	question *question // nil after a plain write of the entry
	decision Decision
	entry    *ledger.Entry // what the ledger has now, if the decision changed that
	problem  error         // with the ledger
}

// decide reads the other tasks' claims and writes this task's claim while it holds the ledger's lock. Otherwise two
// tasks that decided at the same moment would both count the same free memory.
func (h *hostAccess) decide(q *question) answer {
	facts, a := q.facts, answer{question: q}
	if q.checkDisk {
		facts.DiskTrouble = h.checkDisk(facts)
	}
	if a.problem = h.join(); h.ledger != nil {
		turnErr := h.takeTurn()
		defer h.ledger.EndTurn()
		facts.Others, a.problem = h.ledger.Others()
		a.problem = errors.Join(turnErr, a.problem)
	}
	var err error
	facts.OnHost, facts.InCgroup, err = facts.Terms.Host.FreeMemory()
	facts.FreeKnown, facts.Now = err == nil, time.Now()
	if facts.Holding != nil {
		facts.WaitingSince = facts.Now
	}
	a.decision = Decide(facts)
	if entry, listed := entryAfter(a.decision, facts, q.entry); listed {
		a.entry, a.problem = &entry, errors.Join(a.problem, h.write(entry))
	}
	return a
}

// checkDisk makes the reserve. After a wait for the disk it also probes the project's folder, so that
// a program is not started only to fail in the same way again.
func (h *hostAccess) checkDisk(facts Facts) error {
	err := h.disk.Reserve(facts.Terms.DiskBound)
	if w := facts.Waits; err == nil && w.mayPostponeForDisk() && w.Exits > 0 && w.ForDisk > 0 {
		return h.disk.Probe()
	}
	return err
}

func (h *hostAccess) join() error {
	if h.triedToJoin {
		return nil
	}
	h.triedToJoin = true
	dir, err := ledger.MakeDir(h.dataDir)
	if err == nil {
		h.ledger, err = ledger.Join(dir, h.name)
	}
	return err
}

func (h *hostAccess) takeTurn() error {
	for deadline := time.Now().Add(turnPatience); ; time.Sleep(5 * time.Millisecond) {
		if mine, err := h.ledger.TakeTurn(); mine || err != nil || h.leaving.Load() || time.Now().After(deadline) {
			return err
		}
	}
}

func (h *hostAccess) write(entry ledger.Entry) error {
	if h.ledger == nil {
		return nil
	}
	return h.ledger.Write(entry)
}

// entryAfter returns the task's claim or its place in the queue. A task that waits for something
// other than memory has neither.
func entryAfter(d Decision, facts Facts, entry ledger.Entry) (after ledger.Entry, listed bool) {
	entry.CPUs = d.Allotment.Plan.CPUs
	switch {
	case facts.Holding != nil:
		entry.Claim = d.Allotment.claimBeside(facts.Holding.Running, facts.Finished)
	case d.Verdict == Run:
		entry.Claim = d.Allotment.claim(facts.Finished)
	case d.Shortage.Of == RAM || d.Shortage.Of == GPUMemory:
		entry.State, entry.Claim, entry.CPUsUsed, entry.Measuring = ledger.Waiting, d.Allotment.least(), 0, false
		entry.Blocked, entry.WaitingSince = d.Shortage.Blocked, facts.WaitingSince
		if d.Verdict == Postpone {
			entry.ReturnsBy = facts.Now.Add(2*d.Ending.Delay + time.Minute)
		}
	default:
		return entry, false
	}
	return entry, true
}

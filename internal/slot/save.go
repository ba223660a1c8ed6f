package slot

import (
	"encoding/json"
	"os"
	"slices"
	"time"

	"allot/internal/atomicfile"
	"allot/internal/background"
	"allot/internal/boinc"
	"allot/internal/console"
	"allot/internal/job"
	"allot/internal/slotnames"
	"allot/internal/state"
)

// saver writes one state at a time. Of the states that come meanwhile, only the newest is written.
type saver struct {
	worker  background.Worker[saveResult]
	next    *state.State
	askedAt time.Time

	saved           state.State
	failure         error // of the last save
	warnings        console.Repeats
	unitsUnsynced   bool
	listingUnsynced bool
}

type saveResult struct {
	state state.State
	err   error
}

// SaveTo fills in the slot's own part of the state.
func (s *Slot) SaveTo(now *state.State) {
	now.Job, now.Starts, now.Prepared, now.Closed = s.job.Digest, s.starts, s.prepared, s.closed
	now.Afresh, now.Cleared = s.afresh, slices.Clip(s.cleared)
	now.Failed, now.Step.Failed = s.failed.earlier, s.failed.ofStep
}

// Save starts to store a state, which nobody may change afterwards. A failure is logged, and does not
// end the task: its programs may need no more room.
func (s *Slot) Save(now state.State) {
	s.saver.askedAt = time.Now()
	if !s.restarts.KeepsState {
		s.saver.saved = now
		return
	}
	s.saver.next = &now
	s.collectSave()
}

// Saving reports whether a state is still on its way to the disk.
func (s *Slot) Saving() bool { return s.saver.worker.Busy() }

// SaveDue reports whether the last Save is this long ago.
func (s *Slot) SaveDue(period time.Duration) bool { return time.Since(s.saver.askedAt) >= period }

// Saved returns the state that a restart would find.
func (s *Slot) Saved() state.State { return s.saver.saved }

// SaveFailure returns why the last save failed, if it did.
func (s *Slot) SaveFailure() error { return s.saver.failure }

func (s *Slot) collectSave() {
	v := &s.saver
	if result, ended := v.worker.Take(); ended {
		if v.failure = result.err; result.err == nil {
			v.saved = result.state
		} else if v.warnings.Within(1) {
			s.log.Warn().Msgf("%v; a restart would repeat work", result.err)
		}
	}
	if v.next == nil || v.worker.Busy() {
		return
	}
	write := stateWrite{job: s.job, state: *v.next, receipt: v.saved.Sent, stockFiles: s.restarts.StockFiles}
	write.syncUnits = v.unitsUnsynced || v.failure != nil // the last save may have failed to sync the units
	write.syncListing = v.listingUnsynced || v.failure != nil
	v.next, v.unitsUnsynced, v.listingUnsynced = nil, false, false
	v.worker.Start(func() saveResult { return saveResult{write.state, write.do()} })
}

// stateWrite is all that one save needs, so that it can run on another goroutine.
type stateWrite struct {
	job                    *job.Job
	state                  state.State
	receipt                state.Sent // what the receipt says now
	syncUnits, syncListing bool
	stockFiles             bool
}

func (w stateWrite) do() error {
	if w.syncUnits { // first, since the state's checkpoint counts those units
		if err := state.SyncUnits("."); err != nil {
			return err
		}
	}
	if w.syncListing { // and a state that is prepared relies on this
		if err := slotnames.SyncListing(); err != nil {
			return err
		}
	}
	newTrickles := w.state.Sent.Queued != w.receipt.Queued
	if newTrickles {
		writeReceipt(w.state.Sent)
	}
	err := w.state.Save()
	if err != nil && newTrickles {
		writeReceipt(w.receipt)
	}
	if err == nil && w.state.Prepared && w.stockFiles {
		writeStockCheckpoint(w.job, w.state)
	}
	return err
}

func writeStockCheckpoint(j *job.Job, now state.State) {
	stock := boinc.WrapperCheckpoint{Tasks: j.TasksAmong(len(now.Shares)), CPU: now.CheckpointCPU, RunTime: now.Wall}
	_ = stock.Write() // our own state says the same
}

// receiptFile is a second copy of what the trickles have paid. It keeps a task whose state is damaged,
// or whose job starts again, from being paid twice.
const receiptFile = "allot_sent.json"

type receipt struct {
	Version int        `json:"version"`
	Sent    state.Sent `json:"sent"`
}

func writeReceipt(sent state.Sent) {
	data, _ := json.Marshal(receipt{1, sent})
	if atomicfile.Replace(receiptFile, data) != nil { // one that is out of date is worse than none
		_ = os.Remove(receiptFile)
	}
}

func recallReceipt(s *state.State) {
	var r receipt
	if data, _ := os.ReadFile(receiptFile); json.Unmarshal(data, &r) == nil && r.Version == 1 && r.Sent.Queued > 0 {
		r.Sent.Uploads = s.Sent.Uploads
		s.Sent, s.Wall = r.Sent, max(s.Wall, r.Sent.RunTime, r.Sent.CreditRunTime)
	}
}

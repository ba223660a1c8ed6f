package page

import (
	"cmp"
	"errors"
	"io/fs"
	"time"

	"github.com/rs/zerolog"

	"allot/internal/atomicfile"
	"allot/internal/background"
	"allot/internal/state"
	"allot/internal/status"
	"allot/internal/timeline"
)

const (
	firstPageAfter = time.Second
	// A program that was named in place of a job, and ends before this, sees no file of ours appear.
	firstTimelineAfter = 10 * time.Second
	// An open page reloads itself every 10 s, and finds a new one each time.
	watchedEvery = 9 * time.Second
	// A shorter suspension may be the client's own CPU throttle.
	pauseAfter = 5 * time.Second
)

// Keeper owns a running task's timeline and keeps its page drawn. It writes both in the background,
// from a copy.
type Keeper struct {
	log    zerolog.Logger
	offer  func(address string)
	writer background.Worker[error]

	record  *timeline.Timeline // nil if this run keeps none
	slot    string
	quiet   bool // failures are not worth a warning
	toOffer bool // the user has yet to be told where the page is

	firstAt, drawnAt, savedAt, ranAt time.Time
	shown                            shown // by the last write
	running                          time.Duration
	waiting                          bool // at the last sample
}

// shown is what must not be left out of date on the page.
type shown struct {
	condition       status.Condition
	paused, waiting bool
}

// NewKeeper returns a keeper that does nothing until Open. It calls offer when there first is a page,
// and wake, from another goroutine, when a write has ended.
func NewKeeper(log zerolog.Logger, offer func(address string), wake func()) *Keeper {
	return &Keeper{log: log, offer: offer, writer: background.NewWorker[error](wake)}
}

// Open continues the task's timeline, or starts one.
func (k *Keeper) Open(now status.Snapshot) {
	keepsState, firstAfter := now.Terms.Restarts.KeepsState, firstPageAfter
	if !keepsState {
		if other, _ := state.Load(); other.Job != "" && !other.Closed {
			return // the folder's timeline is that of an unfinished job
		}
		firstAfter = firstTimelineAfter
	}
	k.record = &timeline.Timeline{Job: now.Job.Digest}
	if now.State.Starts > 1 {
		if earlier, err := timeline.Load(timeline.File); err == nil && earlier.Job == k.record.Job {
			k.record = earlier
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			k.log.Warn().Msgf("the timeline starts anew: %v", err)
		}
	}
	k.slot, k.quiet, k.toOffer = now.Terms.Folders.Slot, !keepsState, now.Terms.ShowsPage
	k.ranAt = time.Now()
	k.firstAt = k.ranAt.Add(firstAfter)
	k.record.Begin(k.ranAt)
}

// Sample adds a moment to the timeline.
func (k *Keeper) Sample(now status.Snapshot) {
	if k.record == nil {
		return
	}
	s := timeline.Sample{
		At: time.Now(), Waiting: now.WaitsFor != "", Grant: now.Plan.CPUs, MemoryLimit: now.Plan.MemoryLimit,
		CPU: now.Usage.CPU, Running: now.Usage.Running, Held: now.Usage.Held, Memory: now.Usage.Memory,
		Cooling: now.Usage.Cooling, Celsius: now.Celsius, LimitCelsius: now.Terms.Temperature.Celsius,
		GPU: now.GPUNow.Utilization, Progress: now.FractionDone(), Step: now.Activity.Name, Workers: now.Activity.Workers,
	}
	if s.Running > k.running {
		k.running, k.ranAt = s.Running, s.At
	}
	k.waiting = s.Waiting
	k.record.Add(s)
}

// EndWait takes a sample if the last one was of a task that waited.
func (k *Keeper) EndWait(now status.Snapshot) {
	if k.waiting {
		k.Sample(now)
	}
}

// Keep takes a sample, and starts a write if one is due. To spare the volunteer's disk, that is once a
// checkpoint period, unless the task's condition has changed or somebody is watching.
func (k *Keeper) Keep(now status.Snapshot) {
	k.Sample(now)
	if k.record == nil || k.Busy() || time.Now().Before(k.firstAt) {
		return
	}
	present := shown{now.Condition(), k.pausedForLong(now), now.WaitsFor != ""}
	changed := k.savedAt.IsZero() || present != k.shown || now.FractionDone() < k.record.Now.Report.FractionDone
	switch k.shown = present; {
	case changed || (!present.paused && time.Since(k.savedAt) >= now.Terms.CheckpointPeriod):
		k.write(now, true)
	case present.paused || time.Since(k.drawnAt) < watchedEvery:
	case now.Terms.ShowsPage && (k.toOffer || atomicfile.WasRead(File)): // a page that is still to offer could not be written
		k.write(now, false)
	case atomicfile.WasRead(timeline.File): // by 'allot report'
		k.write(now, true)
	}
}

func (k *Keeper) pausedForLong(now status.Snapshot) bool {
	return now.Suspended && time.Since(k.ranAt) > pauseAfter
}

// Finish starts to write how the run ended. The keeper must not be busy.
func (k *Keeper) Finish(now status.Snapshot) {
	if k.record == nil {
		return
	}
	k.EndWait(now)
	k.toOffer = false // it is too late for that
	k.write(now, true)
}

func (k *Keeper) write(now status.Snapshot, saveTimeline bool) {
	k.record.Now = statusOf(now, k.pausedForLong(now))
	if k.drawnAt = time.Now(); saveTimeline {
		k.savedAt = k.drawnAt
	}
	record, draw := k.record.Clone(), now.Terms.ShowsPage
	k.writer.Start(func() error {
		var saveErr, drawErr error
		if saveTimeline {
			saveErr = replaceFile(timeline.File, record.Encode)
		}
		if draw {
			drawErr = replaceFile(File, func() ([]byte, error) { return Render(record, true) })
		}
		return cmp.Or(saveErr, drawErr)
	})
}

func replaceFile(name string, content func() ([]byte, error)) error {
	data, err := content()
	if err != nil {
		return err
	}
	return atomicfile.Replace(name, data)
}

// Busy reports whether a write is under way.
func (k *Keeper) Busy() bool { return k.writer.Busy() }

// Collect takes in a write that has ended.
func (k *Keeper) Collect() {
	err, ended := k.writer.Take()
	if err != nil && !k.quiet {
		k.quiet = true
		k.log.Warn().Msgf("cannot keep the task's timeline and page: %v", err)
	}
	if !ended || err != nil || !k.toOffer {
		return
	}
	k.toOffer = false
	if address, err := URL(k.slot); err != nil {
		k.log.Warn().Msgf("cannot offer the task's page to \"Show graphics\": %v", err)
	} else {
		k.offer(address)
	}
}

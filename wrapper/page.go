package wrapper

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"time"

	"allot/internal/advice"
	"allot/internal/appconfig"
	"allot/internal/atomicfile"
	"allot/internal/page"
	"allot/internal/profile"
	"allot/internal/state"
	"allot/internal/timeline"
)

const (
	// A young task is watched. An old one's page is redrawn less often, to spare the volunteer's disk.
	firstPageAfter = time.Second
	youngFor       = 5 * time.Minute
	youngPageEvery = 10 * time.Second
	oldPageEvery   = 30 * time.Second
	// A shorter suspension may be the client's throttle.
	pauseAfter = 5 * time.Second
	// Before this many seconds, use is mostly a program's start-up.
	useSettles = 10
)

// pageKeeper keeps the task's timeline and, under a client, its page. Another goroutine draws and
// writes them, from a copy, so that a slow disk never holds up the loop.
type pageKeeper struct {
	record  *timeline.Timeline // nil if this run keeps none
	written chan error         // nil unless a write is under way

	began, due, saveDue, ranAt time.Time
	running                    time.Duration
	waitsFor                   string
	announced                  bool
}

// openTimeline continues the task's timeline, or starts one.
func (t *task) openTimeline() {
	if !t.options.keepsState() {
		if other, _ := state.Load(); other.Job != "" && !other.Closed {
			return // the folder's timeline is that of an unfinished job
		}
	}
	record, now := &timeline.Timeline{Job: t.Job.Digest}, time.Now()
	if t.state.Starts > 1 {
		if earlier, err := timeline.Load(timeline.File); err == nil && earlier.Job == record.Job {
			record = earlier
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			t.log.Warn().Msgf("the timeline starts anew: %v", err)
		}
	}
	record.Begin(now)
	t.page = pageKeeper{record: record, began: now, ranAt: now, due: now.Add(firstPageAfter)}
	if !t.options.keepsState() { // a short program sees no file of ours appear
		t.page.due = now.Add(youngPageEvery)
	}
}

// noteWait records that the task waits for memory.
func (t *task) noteWait(message string) {
	t.page.waitsFor = message
	t.keepPage()
}

// keepPage takes a sample, and starts a write if one is due.
func (t *task) keepPage() {
	k := &t.page
	if k.record == nil {
		return
	}
	t.sampleTimeline()
	if len(k.written) > 0 {
		t.awaitPage()
	}
	now := time.Now()
	if k.written != nil || now.Before(k.due) || (k.record.Now.Paused && t.pausedForLong()) {
		return
	}
	every, saveEvery := youngPageEvery, time.Duration(0)
	if now.Sub(k.began) > youngFor {
		every = oldPageEvery
	}
	if t.client != nil && k.announced {
		saveEvery = t.checkpointPeriod()
	}
	k.due = now.Add(every)
	save := !now.Before(k.saveDue) || t.pausedForLong()
	if save {
		k.saveDue = now.Add(saveEvery)
	}
	t.startPageWrite(save)
}

func (t *task) pausedForLong() bool {
	return t.suspended && t.ending == nil && time.Since(t.page.ranAt) > pauseAfter
}

func (t *task) sampleTimeline() {
	k := &t.page
	if k.record == nil {
		return
	}
	s := timeline.Sample{
		At: time.Now(), Waiting: t.admission.waiting, Grant: t.Plan.CPUs, MemoryLimit: t.Plan.MemoryLimit,
		GPU: t.gpu.latest.Utilization, Progress: t.fractionDone(),
	}
	if t.group != nil {
		usage := t.group.Usage()
		s.CPU, s.Running, s.Held, s.Memory = usage.CPU, usage.Running, usage.Held, usage.Memory
	}
	if t.current != nil {
		s.Step, s.Workers = t.current.name, t.current.run.Workers
	}
	if s.Running > k.running {
		k.running, k.ranAt = s.Running, s.At
	}
	k.record.Add(s)
}

// closePage writes how the run ended.
func (t *task) closePage() {
	if t.page.record == nil {
		return
	}
	if t.admission.waiting {
		t.sampleTimeline()
	}
	t.page.announced = true // it is too late for that
	t.awaitPage()
	t.startPageWrite(true)
	t.awaitPage()
}

func (t *task) startPageWrite(save bool) {
	t.page.record.Now = t.pageStatus()
	record, draw, written := t.page.record.Clone(), t.client != nil, make(chan error, 1)
	t.page.written = written
	go func() {
		var saveErr, drawErr error
		if save {
			saveErr = replaceFile(timeline.File, record.Encode)
		}
		if draw {
			drawErr = replaceFile(page.File, func() ([]byte, error) { return page.Render(record, true) })
		}
		written <- cmp.Or(saveErr, drawErr)
	}()
}

// awaitPage takes the outcome of the write under way. Once there is a page, it tells the client.
func (t *task) awaitPage() {
	k := &t.page
	if k.written == nil {
		return
	}
	err := <-k.written
	k.written = nil
	if err != nil && t.options.keepsState() && t.mayRepeat("page", 1) {
		t.log.Warn().Msgf("cannot keep the task's timeline and page: %v", err)
	}
	if err != nil || t.client == nil || k.announced {
		return
	}
	k.announced = true
	if address, err := page.URL(t.slot); err != nil {
		t.log.Warn().Msgf("cannot offer the task's page to \"Show graphics\": %v", err)
	} else {
		t.client.Announce(address)
	}
}

func replaceFile(name string, content func() ([]byte, error)) error {
	data, err := content()
	if err != nil {
		return err
	}
	return atomicfile.Replace(name, data)
}

func (t *task) pageStatus() timeline.Status {
	s := timeline.Status{
		At: time.Now(), Name: t.taskName(), Report: t.report(),
		Paused: t.pausedForLong(), Deadline: t.init.Deadline, FullCredit: t.Plan.Credit,
	}
	if t.options.Command != nil {
		s.Name = t.Job.Steps[0].Name
	}
	if t.admission.waiting {
		s.WaitsFor = t.page.waitsFor
	}
	if left, ok := t.timeLeft(); ok {
		s.SecondsLeft = new(math.Round(left))
	}
	if a := t.advise(s.Report.CPUsWanted); a.Fits {
		s.AppConfig, s.Reasons = appconfig.Render(a.Setting), append(a.Reasons, a.Warnings...)
	}
	return s
}

// advise goes by what the whole job declares, or by what this task was seen to need if that is more.
func (t *task) advise(wantedCPUs float64) advice.Advice {
	m := advice.Machine{
		CPUs: t.Host.CPUs, Memory: t.Host.Memory, GPUs: t.Host.GPUs,
		CPUPercent: t.init.CPUPercent, BusyMemory: t.init.BusyMemory, IdleMemory: t.init.IdleMemory,
	}
	sized, _ := t.sizedJob()
	need := advice.JobNeed(sized, m)
	need.App, need.PlanClass = cmp.Or(t.init.AppName, page.UnknownApp), t.init.PlanClass
	if t.inSlot {
		need.GPU = t.card.assigned
	}
	if s := t.state; s.Wall >= useSettles {
		if used := max(wantedCPUs, s.CPU/s.Wall); used > need.CPUs {
			need.CPUs, need.Measured = used, true
		}
	}
	need.Memory = max(need.Memory, profile.WithMargin(t.state.PeakMemory))
	return advice.Decide(need, m, false)
}

package rehearsal

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"allot/internal/boinc"
	"allot/internal/cache"
	"allot/internal/fspath"
	"allot/internal/outputs"
	"allot/internal/plural"
	"allot/internal/proc"
	"allot/internal/report"
	"allot/internal/slotnames"
)

const (
	lookEvery = 50 * time.Millisecond
	// The client kills a task that has not exited this long after a quit or an abort.
	clientsPatience = time.Minute
	// A program may take this long to load, and shows nothing meanwhile.
	loadsWithin = 15 * time.Second
	// The time limit does not count unpacking and zipping, but a set-up command may hang.
	longestOutsideSteps = 10 * time.Minute
)

// driver takes the task through a start, a suspension, a quit and a restart in each long step, and its end.
type driver struct {
	record   record
	scratch  *scratch
	client   *client
	observer *observer
	files    *fileJudge
	log      logReader

	signals     chan os.Signal
	interrupted bool
	held        bool // the task has been asked to rest or to end
	diskDue     time.Time
	resumedAt   time.Time
	startFolder string
}

func newDriver(o Options) (_ *driver, err error) {
	j := o.Shipment.Job
	d := &driver{record: record{Options: o, job: j}, observer: newObserver(j), signals: make(chan os.Signal, 1)}
	signal.Notify(d.signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer func() {
		if err != nil {
			d.close()
		}
	}()
	if d.scratch, err = makeScratch(); err != nil {
		return nil, err
	}
	d.files, err = newFileJudge(o, d.scratch)
	if err != nil {
		return nil, err
	}
	d.startFolder, _ = os.Getwd()
	if err := cmp.Or(d.scratch.fill(o.Shipment), os.Chdir(d.scratch.slot)); err != nil {
		return nil, fmt.Errorf("%w; TMPDIR chooses where the scratch folder goes", err)
	}
	c := &client{options: o, scratch: d.scratch, env: bareEnvironment(d.scratch, d.files.hostFolders)}
	if c.channels, err = boinc.NewCounterpart(); err != nil {
		return nil, err
	}
	if c.tree, err = proc.NewTree("rehearsal"); err != nil {
		return nil, err
	}
	if d.client = c; d.scratch.handOver(d.files.hostFolders) {
		d.say("the task runs as root, unlike a volunteer's, since no other user can reach its folders")
	}
	return d, nil
}

func (d *driver) close() {
	if d.client != nil {
		d.client.endRun()
	}
	_ = os.Chdir(d.startFolder)
	if d.scratch != nil && !d.record.Keep {
		if err := cache.RemoveTree(d.scratch.root); err != nil {
			d.say("cannot remove the scratch folder: %v", err)
		}
	}
	signal.Stop(d.signals)
}

func (d *driver) say(format string, args ...any) {
	fmt.Fprintf(d.record.Narration, format+"\n", args...)
}

// grant is the narrowest at first. The next is as wide as the job and this host allow.
func (d *driver) grant(run int) float64 {
	grants := d.record.Grants
	if widths := d.record.Workunit.Requirements; len(grants) == 0 {
		grants = []float64{1, min(max(2, widths[len(widths)-1].CPUs), float64(runtime.NumCPU()), 4)}
		if grants[1] == 1 {
			grants[1] = 0.75
		}
	}
	return grants[run%len(grants)]
}

func (d *driver) drive() (*record, error) {
	r := &d.record
	r.steps = d.observer.steps
	before, _ := slotnames.Present(nil)
	for again := true; again; {
		cpus := d.grant(len(r.runs))
		d.say("starting the task with a grant of %s", plural.Of(cpus, "CPU"))
		var err error
		if r.unwatched, err = d.client.start(cpus, d.observer.saved, d.files.judge); err != nil {
			return nil, fmt.Errorf("cannot start the task: %w", err)
		}
		if len(r.runs) == 0 && len(r.job.Unpacks) > 0 {
			d.say("it unpacks its archives first, and the time limit does not count that")
		}
		d.held = false
		asked := d.followRun()
		if again = d.endRun(cpus, asked); d.interrupted {
			return nil, ErrInterrupted
		}
		d.scratch.emptyTemp()
	}
	r.files, r.leftovers, r.closedEntries, r.endedIn = d.files.result(), d.log.leftovers, d.log.closedEntries, d.observer.current
	r.notFound = notFoundIn(slices.Concat([]string{r.failure}, r.errors, d.log.shellErrors))
	r.newFiles, _ = slotnames.Present(before)
	for i, output := range r.Shipment.Outputs {
		output.Optional = output.Optional || !d.stepsAreFinished()
		file := d.scratch.writtenTo(i, output)
		if d.stepsAreFinished() && !fspath.Exists(file) {
			r.absentOutputs = append(r.absentOutputs, output.Name)
		}
		if !output.Copy && fspath.Exists(output.Name) && boinc.Resolve(output.Name) == output.Name && !fspath.Exists(file) {
			r.outputFaults = append(r.outputFaults, fmt.Errorf("a step wrote %q over BOINC's link to that output, so nothing is uploaded; give the step ${file:%[1]s}", output.Name))
		} else if err := outputs.Check(r.job.Format, output.Output, file); err != nil {
			r.outputFaults = append(r.outputFaults, err)
		}
	}
	return r, nil
}

// stepsAreFinished is also true for a task that has failed only on its outputs.
func (d *driver) stepsAreFinished() bool {
	return d.record.outcome == finished || d.record.outcome == failed && d.observer.saved.Prepared && d.observer.current == noStep
}

// followRun returns once Allot has exited, with the request that has made it do so, if any.
func (d *driver) followRun() boinc.Request {
	for inStepAt := time.Now(); d.look(); {
		index, limit := d.observer.current, d.record.TimeLimit
		if index != noStep {
			inStepAt = time.Now()
		}
		switch {
		case d.interrupted:
			return d.abort()
		case limit > 0 && (index != noStep && d.record.ran() >= limit || time.Since(inStepAt) > longestOutsideSteps):
			d.say("the time limit is reached, so the task is cut short")
			d.record.cutIn = index
			return d.abort()
		case index == noStep:
		case d.record.suspend == nil && d.observer.steps[index].ran >= time.Second:
			d.suspend(index)
		case d.record.suspend != nil && d.isTimeToQuit(index):
			return d.quit(index)
		}
	}
	return boinc.None
}

// look waits a moment, takes in what has happened, and reports whether Allot still runs.
func (d *driver) look() bool {
	select {
	case <-d.signals:
		d.interrupted = true
	case <-time.After(lookEvery):
	}
	exited := d.client.reap()
	status, isNew := d.client.channels.Poll()
	d.observer.look(status, isNew && !exited, !d.held) // the last status of a finished task says 100% for any step
	if index := d.observer.current; index != noStep && isNew && len(d.observer.steps[index].readings) == 0 {
		step := &d.observer.steps[index]
		step.waited = max(step.waited, d.client.longestWait())
	}
	d.log.read()
	if exited || time.Now().After(d.diskDue) {
		d.measureDisk()
	}
	return !exited
}

// await looks until the condition is true, Allot has exited or the time is over. It reports whether the condition is true.
func (d *driver) await(patience time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(patience); !condition(); {
		if time.Now().After(deadline) || !d.look() {
			return condition()
		}
	}
	return true
}

func (d *driver) measureDisk() {
	began, used := time.Now(), boinc.DiskUse()
	for i, output := range d.record.Shipment.Outputs {
		if info, err := os.Stat(d.scratch.uploadedFrom(i, output)); err == nil && !output.Copy {
			used += uint64(info.Size())
		}
	}
	// A slot may have many files, and the task needs the CPU.
	d.record.peakDisk, d.diskDue = max(d.record.peakDisk, used), time.Now().Add(min(20*time.Since(began), 2*time.Second))
}

func (d *driver) ask(request boinc.Request) {
	d.await(clientsPatience, func() bool { return d.client.channels.Ask(request) })
}

// endRun judges the exit as the client does, and reports whether the task is to be started again.
func (d *driver) endRun(cpus float64, asked boinc.Request) (again bool) {
	r, exit, last := &d.record, d.client.exit, lastReport()
	if left := d.client.programs(); len(left) > 0 {
		r.survivors = proc.Names(left)
	}
	d.client.endRun()
	r.runs = append(r.runs, runRecord{cpus: cpus, peakMemory: d.observer.peakMemory(), tooWide: last.TooWide})
	r.sandbox = cmp.Or(last.Sandbox, r.sandbox)
	wait, waits := boinc.TemporaryExitReason()
	switch {
	case exit == nil:
		r.failure = "it had not exited a minute after the request to end, so the client would kill it"
	case last.EndReason == report.Done:
		r.outcome = finished
		return false
	case last.Error != "":
		r.failure = last.Error
	case asked == boinc.Quit:
		return true
	case asked == boinc.Abort:
		r.outcome = cutShort
		return false
	case waits:
		r.failure = "it cannot run on this host now: " + wait
	default:
		r.failure = fmt.Sprintf("Allot %v before the task was done", exit)
	}
	if r.outcome, r.errors = failed, lastErrorLines(); r.suspend != nil {
		r.suspend.thenFailed = asked == boinc.None && len(r.runs) == 1 && time.Since(d.resumedAt) < time.Second && !d.stepsAreFinished()
	}
	return false
}

package frontend

import (
	"cmp"
	"slices"
	"time"

	"allot/internal/boinc"
	"allot/internal/ending"
	"allot/internal/events"
	"allot/internal/outbox"
	"allot/internal/output"
	"allot/internal/proc"
	"allot/internal/report"
	"allot/internal/status"
	"allot/plan"
)

// client is a BOINC client that is attached through its shared memory.
type client struct {
	stock
	connection *boinc.Client

	mustReread         bool    // init_data.xml has changed, or was cut short
	reportedCheckpoint float64 // the CPU time of the last checkpoint that the client was told of
	trimsLog           bool    // between Begin and Conclude
	trimmedAt          time.Time
	triedAt            time.Time // when a write of the ending last ended
}

func newClient(c common, connection *boinc.Client) *client {
	return &client{
		stock: stock{common: c, errorLog: openErrorLog()}, connection: connection,
		mustReread: !c.order.init.Whole, reportedCheckpoint: c.order.init.CPUTime,
	}
}

func (c *client) Detach()                  { c.connection.Detach() }
func (c *client) Project() outbox.Link     { return c.connection }
func (c *client) ErrorLog() *output.Log    { return c.errorLog }
func (c *client) Ready() bool              { return c.connection.Ready() }
func (c *client) OfferPage(address string) { c.connection.Announce(address) }

func (c *client) Begin() error {
	c.trimsLog = true
	return c.relaySporadic(c.connection)
}

var stopReasons = map[boinc.Request]string{boinc.Quit: report.Quit, boinc.Abort: report.Aborted, boinc.Died: report.ClientDied}

func (c *client) Poll() (requests []events.Event) {
	for _, request := range c.connection.Poll() {
		switch request {
		case boinc.Suspend:
			requests = append(requests, events.Event{Kind: events.Suspend})
		case boinc.Resume:
			requests = append(requests, events.Event{Kind: events.Resume})
		case boinc.Reread:
			c.mustReread = true
		case boinc.Quit, boinc.Abort, boinc.Died:
			requests = append(requests, events.Event{Kind: events.Stop, Ending: &ending.Ending{Reason: stopReasons[request]}})
		}
	}
	fileChanged := (c.mustReread || c.order.file.isDue()) && c.order.file.reread(c.log)
	if initChanged := c.mustReread && c.reread(); initChanged || fileChanged {
		c.terms = c.order.Terms()
		requests = append(requests, events.Event{Kind: events.GrantChanged})
	}
	// A program that floods the log can pass the disk bound within a second, so then it is trimmed at every poll.
	if c.trimsLog && (c.errorLog.Flooded() || time.Since(c.trimmedAt) >= time.Second) {
		c.trimmedAt = time.Now()
		c.errorLog.Bound(c.terms.DiskBound)
	}
	return requests
}

// reread takes a new init_data.xml. A file that the client is still writing is tried again at the next poll.
func (c *client) reread() (ok bool) {
	init, err := boinc.ReadInitData()
	if err != nil {
		return false
	}
	init.CPUs = cmp.Or(init.CPUs, c.order.init.CPUs)
	// The client never moves its folders, but a step can rewrite the file. Allot would then write where the step chose.
	init.BoincDir, init.ProjectDir = cmp.Or(c.order.init.BoincDir, init.BoincDir), cmp.Or(c.order.init.ProjectDir, init.ProjectDir)
	c.order.init, c.mustReread = init, false
	return true
}

// The client quits a preempted task once it has checkpointed, so it hears only of a checkpoint that is on the disk.
func statusFor(now status.Snapshot) boinc.Status {
	return boinc.Status{
		CPU: now.State.CPU, CheckpointCPU: now.Saved.CheckpointCPU, Fraction: now.FractionForClient(),
		Fpops: plan.Fpops(now.Credit()), Memory: now.Usage.Memory,
	}
}

func (c *client) Show(now status.Snapshot) {
	c.connection.Report(statusFor(now))
	c.reportedCheckpoint = now.Saved.CheckpointCPU
	c.showGraphics(now, c.connection.NetworkSuspended())
}

func (c *client) Conclude(last status.Snapshot, measured string) {
	c.trimsLog = false // or trimming could cut into the last lines
	c.restatePlan(last)
	c.stock.Conclude(last, measured)
	if !last.OwnsFolder || last.Ending.Orphaned {
		return
	}
	// The client is sure to read another status only after a quit. At a shutdown, the client is ending too.
	confirm := last.Ending.Is(report.Quit) && last.Saved.CheckpointCPU != c.reportedCheckpoint
	c.connection.ReportLast(statusFor(last), confirm)
}

// restatePlan repeats the plan if it may no longer be in the part of the log that the client uploads.
// A program's output can push it out, and a script's ">/dev/stderr" erases it.
func (c *client) restatePlan(last status.Snapshot) {
	p := last.Plan
	if len(p.Steps) == 0 || last.Ending.Is(report.Waiting) || !c.errorLog.MayHaveLost(p.Reasons[0]) {
		return
	}
	grant, step := p.Reasons[0], len(last.State.Shares)
	if last.Confinement != "" {
		grant += "; confinement: " + last.Confinement
	}
	if step == len(p.Steps) { // all are finished, and the one with the most workers stands for them
		step = slices.Index(p.Steps, slices.MaxFunc(p.Steps, func(a, b plan.Step) int { return a.Workers - b.Workers }))
	}
	c.log.Info().Msg("the plan was: " + grant)
	c.log.Info().Msg(p.Reasons[1+step])
}

// Tell keeps trying on a full disk. With no file, the client restarts a task that exits with 0 at once,
// and fails it after 100 such exits. A task that has failed needs no file: its exit status says so.
func (c *client) Tell(last status.Snapshot) Telling {
	if c.untold && !c.telling && time.Since(c.triedAt) < time.Second {
		return Stuck
	}
	if !c.tryToTell(last, c.connection.NetworkSuspended()) {
		return Writing
	}
	if c.triedAt = time.Now(); c.untold && last.Ending.Err == nil {
		return Stuck
	}
	return Told
}

// Exit ends the process by the same signal that stopped the task. The client restarts such a task, and does not count
// the exit against it.
func (c *client) Exit(end *ending.Ending) int {
	c.screen.Close(false)
	if end.Signal != 0 {
		proc.DieOf(end.Signal)
	}
	return c.exitStatus(end)
}

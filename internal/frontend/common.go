package frontend

import (
	"fmt"
	"os"
	"strings"

	"github.com/rs/zerolog"

	"allot/internal/background"
	"allot/internal/boinc"
	"allot/internal/console"
	"allot/internal/events"
	"allot/internal/outbox"
	"allot/internal/output"
	"allot/internal/proc"
	"allot/internal/report"
	"allot/internal/status"
	"allot/internal/terms"
)

// common holds what all frontends share. Its methods are the defaults for a frontend with no client.
type common struct {
	order  Order
	terms  *terms.Terms
	screen *console.Screen
	log    zerolog.Logger

	writer  background.Worker[error] // of the screen saver's file, and of the ending
	telling bool                     // the writer has been given the ending
}

func newCommon(order Order, screen *console.Screen, log zerolog.Logger, wake func()) common {
	return common{order: order, terms: order.Terms(), screen: screen, log: log, writer: background.NewWorker[error](wake)}
}

func (c *common) Terms() *terms.Terms { return c.terms }
func (*common) Poll() []events.Event  { return nil }
func (*common) Detach()               {}
func (*common) Project() outbox.Link  { return nil }
func (*common) ErrorLog() *output.Log { return nil }
func (*common) Ready() bool           { return true }
func (*common) OfferPage(string)      {}
func (c *common) Begin() error        { return c.relaySporadic(nil) }

func (c *common) relaySporadic(connection *boinc.Client) error {
	if !c.order.options.Sporadic {
		return nil
	}
	return connection.RelaySporadic()
}

// showGraphics rewrites the file that a screen saver reads, if the job asks for one.
func (c *common) showGraphics(now status.Snapshot, networkSuspended bool) {
	_, _ = c.writer.Take() // a failure of the last write is no reason to stop
	if now.Job.GraphicsStatus && !c.writer.Busy() {
		c.writer.Start(graphicsStatus(now, networkSuspended).Write)
	}
}

func graphicsStatus(now status.Snapshot, networkSuspended bool) boinc.GraphicsStatus {
	return boinc.GraphicsStatus{
		CPU: now.State.CPU, Elapsed: now.State.Wall, Fraction: now.FractionDone(), Suspended: now.Suspended, NetworkSuspended: networkSuspended,
		NoHeartbeat: now.Ending.Is(report.ClientDied), Quit: now.Ending.Is(report.Quit), Abort: now.Ending.Is(report.Aborted),
	}
}

// writeLast writes the screen saver's last status, and then calls write, both in the background. Call
// it until it is done. A later call begins again.
func (c *common) writeLast(last status.Snapshot, networkSuspended bool, write func() error) (done bool, err error) {
	if err, ended := c.writer.Take(); ended && c.telling {
		c.telling = false
		return true, err
	}
	if !c.writer.Busy() {
		c.telling = true
		c.writer.Start(func() error {
			if last.Job.GraphicsStatus && last.OwnsFolder {
				_ = graphicsStatus(last, networkSuspended).Write()
			}
			return write()
		})
	}
	return false, nil
}

// logEnding writes the last lines of the log. ifStopped is added for a task that was told to stop.
func (c *common) logEnding(last status.Snapshot, ifStopped string) {
	switch end := last.Ending; {
	case end.Err != nil:
		for line := range strings.Lines(last.Summary()) {
			c.log.Error().Msg(strings.TrimRight(line, "\n"))
		}
		if len(end.ErrorOutput) > 0 && !c.terms.OneProgram && !console.IsTerminal(os.Stderr) { // there it has just been seen
			c.log.Error().Msg("the end of its error output:")
			for _, line := range end.ErrorOutput {
				c.log.Error().Msg("| " + line)
			}
		}
	case end.Is(report.Done):
		c.log.Info().Msg("done: " + last.Summary())
	case end.Is(report.Waiting):
		c.log.Info().Msg(end.Message)
	default:
		cause := map[string]string{
			report.Quit: "the client asked it to quit", report.Aborted: "the client aborted it",
			report.ClientDied: "the client has died", report.Signal: "it got " + proc.SignalName(end.Signal),
		}[end.Reason]
		if end.Orphaned {
			cause = "Allot's outer process was killed"
		}
		c.log.Info().Msgf("the task stopped at %.0f%%: %s%s", 100*last.FractionDone(), cause, ifStopped)
	}
}

// printResults prints the measurements that --measure asks for, and then the report as the log's last line. A run that
// only waits prints no report, since up to 80 of them would fill the log.
func (c *common) printResults(last status.Snapshot, measured string, withReportLine bool) {
	options := c.order.options
	if options.Measure {
		fmt.Print(measured)
	}
	if !last.OwnsFolder || last.Ending.Is(report.Waiting) {
		return
	}
	line := last.Report().Line()
	if withReportLine {
		fmt.Fprintln(c.screen, line)
	}
	if options.JSON && !options.AsWrapper && options.Command == nil {
		fmt.Println(strings.TrimPrefix(line, report.LinePrefix))
	}
}

package outbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"allot/internal/boinc"
	"allot/internal/job"
	"allot/internal/state"
	"allot/internal/status"
	"allot/internal/taskfiles"
)

// order is all that one batch depends on, so that it can be prepared on another goroutine.
type order struct {
	now      status.Snapshot
	values   *job.Values
	sent     state.Sent
	finished int  // steps whose outputs may go
	trickles bool // false for uploads alone
	last     bool // every trickle with news goes, due or not
}

// batch is the outcome of an order.
type batch struct {
	sent       state.Sent // with this batch counted
	draftErr   error      // if set, none of its trickles is counted
	uploadErrs []error
	tooLarge   []string // a warning for each file that cannot be a trickle
}

type trickle struct{ variety, body string }

func (o order) prepare() batch {
	b := batch{sent: o.sent}
	if o.trickles {
		b.sent.Trickles = map[string]state.Trickle{}
		maps.Copy(b.sent.Trickles, o.sent.Trickles)
		for _, t := range o.dueTrickles(&b) {
			b.sent.Queued++
			if b.draftErr = boinc.DraftTrickle(b.sent.Queued, t.variety, t.body); b.draftErr != nil {
				b.sent = o.sent
				break
			}
		}
	}
	o.requestUploads(&b)
	return b
}

// dueTrickles returns the trickles that must go now, and records in the batch what they report.
func (o order) dueTrickles(b *batch) (trickles []trickle) {
	wall, sent := o.now.State.Wall, &b.sent
	due := func(period time.Duration, last float64) bool { return period > 0 && wall-last >= period.Seconds() }
	if due(o.now.Terms.RunTimeTrickle, sent.RunTime) {
		trickles = append(trickles, trickle{"cpu_time", fmt.Sprintf("<cpu_time>%f</cpu_time>\n<runtime>%f</runtime>", wall, wall-sent.RunTime)})
		sent.RunTime = wall
	}
	if period := creditPeriod(o.now.Job); period > 0 && (o.last || due(period, sent.CreditRunTime)) {
		// Projects' handlers read these tags, so they stay as released. docs/results.md says who pays.
		total := max(o.now.Credit(), sent.Credit)
		trickles = append(trickles, trickle{"allot_credit", fmt.Sprintf(
			"<runtime>%f</runtime>\n<credit>%f</credit>\n<total_credit>%f</total_credit>\n<fraction_done>%f</fraction_done>",
			wall-sent.CreditRunTime, total-sent.Credit, total, o.now.FractionDone())})
		sent.Credit, sent.CreditRunTime = total, wall
	}
	for _, t := range o.now.Job.Trickles {
		key := t.Variety + " " + string(t.File)
		earlier, sentBefore := sent.Trickles[key]
		if sentBefore && !o.last && !due(t.Every, earlier.At) {
			continue
		}
		path := boinc.Resolve(t.File.Expand(o.values))
		text := o.readSettled(path)
		body, digest := boinc.Escape(string(text)), fmt.Sprintf("%.8x", sha256.Sum256(text))
		if len(body)+strings.Count(body, `\`) > boinc.MaxTrickle { // the server doubles each backslash
			b.tooLarge = append(b.tooLarge, fmt.Sprintf("cannot send %s as a trickle: it has more than %d bytes; make it an output", path, boinc.MaxTrickle))
		} else if len(text) > 0 && digest != earlier.Digest {
			trickles, sent.Trickles[key] = append(trickles, trickle{t.Variety, body}), state.Trickle{Digest: digest, At: wall}
		}
	}
	return trickles
}

// readSettled returns nothing of a file that was written just now, since it may be half written.
func (o order) readSettled(path string) []byte {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if age := time.Since(info.ModTime()); !o.last && age >= 0 && age < 100*time.Millisecond {
		return nil
	}
	file, err := taskfiles.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, boinc.MaxTrickle+1))
	return text
}

// requestUploads asks for the early upload of what finished steps made, and of what the running one
// has marked as ready. Each is asked for once, since the client deletes a file that it has uploaded.
func (o order) requestUploads(b *batch) {
	steps := o.now.Job.Steps
	for index := range min(o.finished+1, len(steps)) {
		for _, name := range steps[index].Uploads {
			if slices.Contains(b.sent.Uploads, name) {
				continue
			}
			if _, err := os.Stat(name + ".ready"); index == o.finished && err != nil {
				continue
			}
			if err := o.requestUpload(name); err != nil {
				b.uploadErrs = append(b.uploadErrs, fmt.Errorf("cannot upload %s early: %w", name, err))
			}
			b.sent.Uploads = append(slices.Clip(b.sent.Uploads), name)
		}
	}
}

func (o order) requestUpload(name string) error {
	if _, err := os.Stat(boinc.Resolve(name)); err != nil {
		return err
	}
	if info, err := os.Lstat(name); err == nil && info.Mode().IsRegular() && boinc.Resolve(name) == name {
		return errors.New("it is no link to an output file; declare it in the output template, without <copy_file/>")
	}
	if err := o.now.Seal.DeliverEarly(name); err != nil {
		return err
	}
	return boinc.RequestUpload(name)
}

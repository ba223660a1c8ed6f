package outbox

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"allot/internal/atomicfile"
	"allot/internal/boinc"
	"allot/internal/ending"
	"allot/internal/job"
	"allot/internal/report"
	"allot/internal/state"
	"allot/internal/status"
	"allot/internal/terms"
	"allot/internal/testkit/seeded"
	"allot/plan"
)

func draft(number int) string { return fmt.Sprintf("allot_trickle_%d.xml", number) }

// fakeLink is a client that takes each trickle as soon as it is released.
type fakeLink struct {
	received               []string
	waiting, announcements int
}

func (l *fakeLink) AdoptTrickles(last int) {
	l.ReleaseTrickles(last)
	uncounted, _ := filepath.Glob("allot_trickle_*")
	for _, name := range uncounted {
		os.Remove(name)
	}
}

func (l *fakeLink) ReleaseTrickles(last int) {
	for number := 1; number <= last; number++ {
		if text, err := os.ReadFile(draft(number)); err == nil {
			l.received = append(l.received, string(text))
			os.Remove(draft(number))
		}
	}
}

func (l *fakeLink) WaitingTrickles() int { return l.waiting }
func (l *fakeLink) AnnounceUploads()     { l.announcements++ }

// sum adds up one figure of all trickles, as a server does.
func (l *fakeLink) sum(tag string) (total float64) {
	for _, match := range regexp.MustCompile("<"+tag+">([^<]*)").FindAllStringSubmatch(strings.Join(l.received, ""), -1) {
		figure, _ := strconv.ParseFloat(match[1], 64)
		total += figure
	}
	return total
}

// testTask drives an outbox as the loop does. Its disk is now.Saved.
type testTask struct {
	*Outbox
	client  fakeLink
	now     status.Snapshot
	saveErr error // what a save fails with
	logged  strings.Builder
	woken   chan struct{}
}

// newTestTask begins a job of two steps that earns 100 credits, in a new folder.
func newTestTask(t *testing.T) *testTask {
	t.Chdir(t.TempDir())
	task := &testTask{woken: make(chan struct{}, 1)}
	task.now = status.Snapshot{
		Job: &job.Job{Steps: []job.Step{{Weight: 1}, {Weight: 1}}}, Terms: &terms.Terms{}, Plan: plan.Plan{Credit: 100}, Confinement: "signals",
	}
	task.restart()
	return task
}

// restart loses all that is not saved.
func (t *testTask) restart() {
	t.now.State, t.now.Ending = t.now.Saved, nil
	t.Outbox = New(&t.client, zerolog.New(&t.logged), func() { t.woken <- struct{}{} })
	t.Restore(t.now.Saved)
}

func (t *testTask) save() {
	if t.SaveTo(&t.now.State); t.saveErr == nil {
		t.now.Saved = t.now.State
	}
}

// collect takes in the batch that is under way, and reports whether a save is wanted.
func (t *testTask) collect() (save bool) {
	if t.Busy() {
		<-t.woken
	}
	return t.Collect(t.now.Saved.Sent)
}

func (t *testTask) settle() {
	if t.collect() {
		t.save()
		t.collect()
	}
}

func (t *testTask) send() {
	if t.Send(t.now, &job.Values{}, t.saveErr) {
		t.save()
	}
	t.settle()
}

func (t *testTask) finish(end *ending.Ending) error {
	if t.now.Ending = end; end.Is(report.Done) {
		t.now.State.Shares, t.now.State.Step = []float64{1, 1}, state.Step{}
	}
	for {
		if done, err := t.Finish(t.now, &job.Values{}); done {
			return err
		}
		t.settle()
	}
}

func (t *testTask) payEveryMinute() { t.now.Job.Credit = &job.Credit{Trickle: time.Minute} }

// write dates the file by the test's clock.
func write(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666), os.Chtimes(path, time.Now(), time.Now())); err != nil {
		t.Fatal(err)
	}
}

var errFull = errors.New("full")

func TestCreditSumsToTheTotalThroughCrashesAndFailedSaves(t *testing.T) {
	seeded.Check(t, func(rt *rapid.T) {
		task := newTestTask(t)
		task.payEveryMinute()
		fates := []string{"sent", "failed save", "crash after the draft", "crash before the save", "crash after the save", "last save fails"}
		for _, fate := range rapid.SliceOfN(rapid.SampledFrom(fates), 1, 6).Draw(rt, "fates") {
			task.now.State.Wall += 60
			task.now.State.Step.Fraction = rapid.Float64Range(0, 1).Draw(rt, "fraction")
			switch task.saveErr = nil; fate {
			case "sent":
				task.save()
				task.send()
			case "failed save":
				task.saveErr = errFull
				task.send()
			case "last save fails":
				task.saveErr = errFull
				if task.finish(ending.Done()) == nil {
					rt.Fatal("the task ends with its last trickle unsent")
				}
				task.restart()
			default:
				if task.Send(task.now, nil, nil); fate != "crash after the draft" {
					task.collect()
					task.collect()
				} else if task.Busy() {
					<-task.woken
				}
				if fate == "crash after the save" {
					task.save()
				}
				task.restart()
			}
			if paid := task.client.sum("credit"); paid > task.now.Saved.Sent.Credit+1e-4 {
				rt.Fatalf("%g is paid, and a restart would know of %g", paid, task.now.Saved.Sent.Credit)
			}
		}
		task.saveErr = nil
		if err := task.finish(ending.Done()); err != nil || math.Abs(task.client.sum("credit")-100) > 1e-4 {
			rt.Fatalf("Finish = %v, and the server got %q", err, task.client.received)
		}
	})
}

func TestTricklesGoWhenDueAndTheClientHasTakenTheLast(t *testing.T) {
	task := newTestTask(t)
	task.now.Terms.RunTimeTrickle = time.Minute
	for _, c := range []struct {
		wall    float64
		waiting int
		paid    float64
	}{{59, 0, 0}, {60, 0, 60}, {119, 0, 60}, {130, 1, 60}, {140, 0, 140}} {
		task.now.State.Wall, task.client.waiting = c.wall, c.waiting
		if task.send(); task.client.sum("runtime") != c.paid {
			t.Errorf("%+v: the server got %q", c, task.client.received)
		}
	}
}

func TestUnsavedDraftAsksForASaveAndHoldsBackTheNext(t *testing.T) {
	task := newTestTask(t)
	task.payEveryMinute()
	task.saveErr = errFull
	for range 3 {
		task.now.State.Wall += 60
		task.send()
	}
	if log := task.logged.String(); len(task.client.received) > 0 || strings.Count(log, "the trickles must wait") != 1 {
		t.Errorf("the server got %q; logged %s", task.client.received, log)
	}
	if !task.Send(task.now, nil, errFull) {
		t.Fatal("no save is asked for")
	}
	task.saveErr = nil
	task.save()
	if task.settle(); len(task.client.received) != 1 {
		t.Errorf("the server got %q", task.client.received)
	}
}

func TestBatchWithAFailedDraftCountsForNothing(t *testing.T) {
	task := newTestTask(t)
	task.payEveryMinute()
	task.now.Terms.RunTimeTrickle, task.now.State.Wall = time.Minute, 60
	write(t, filepath.Join(atomicfile.Draft(draft(2)), "in the way"), "")
	task.send()
	err := task.finish(ending.Done())
	if task.save(); err == nil || len(task.client.received) > 0 || !reflect.DeepEqual(task.now.Saved.Sent, state.Sent{}) {
		t.Errorf("Finish = %v, the server got %q, and the state counts %+v", err, task.client.received, task.now.Saved.Sent)
	}
}

func TestOnlyAFinishedTaskSendsALastTrickle(t *testing.T) {
	task := newTestTask(t)
	task.payEveryMinute()
	if err := task.finish(&ending.Ending{Reason: report.Quit}); err != nil || len(task.client.received) > 0 {
		t.Errorf("Finish = %v, and the server got %q", err, task.client.received)
	}
}

func TestFileGoesWhenItHasChangedAndIsWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		task := newTestTask(t)
		task.now.Job.Trickles = []job.Trickle{{Variety: "best", File: "best.txt", Every: time.Minute}}
		large := strings.Repeat(`\`, boinc.MaxTrickle/2+1)
		for _, c := range []struct {
			name, text string
			age        time.Duration
			wall       float64
			sent       int
		}{
			{"empty", "", time.Second, 0, 0},
			{"just written", "a<b", 0, 0, 0},
			{"whole", "a<b", time.Second, 0, 1},
			{"changed too soon", "second", time.Second, 59, 1},
			{"unchanged", "a<b", time.Second, 60, 1},
			{"too large", large, time.Second, 60, 1},
			{"still too large", large, time.Second, 61, 1},
			{"changed", "second", time.Second, 62, 2},
		} {
			write(t, "best.txt", c.text)
			time.Sleep(c.age)
			task.now.State.Wall = c.wall
			if task.send(); len(task.client.received) != c.sent {
				t.Fatalf("%s: the server got %q", c.name, task.client.received)
			}
		}
		write(t, "best.txt", "last")
		want := []string{"<variety>best</variety>\na&lt;b\n", "<variety>best</variety>\nsecond\n", "<variety>best</variety>\nlast\n"}
		if err := task.finish(ending.Done()); err != nil || !slices.Equal(task.client.received, want) {
			t.Errorf("Finish = %v, and the server got %q", err, task.client.received)
		}
		if log := task.logged.String(); strings.Count(log, "cannot send best.txt") != 1 {
			t.Errorf("logged %s", log)
		}
	})
}

func output(t *testing.T, name string) {
	write(t, filepath.Join("project", name), "result")
	write(t, name, "<soft_link>project/"+name+"</soft_link>\n")
}

func TestEachUploadIsRequestedOnceWhenItsStepIsSavedOrItIsReady(t *testing.T) {
	task := newTestTask(t)
	task.now.Job.Steps[0].Uploads, task.now.Job.Steps[1].Uploads = []string{"a", "b", "copied", "missing"}, []string{"c", "d"}
	for _, name := range []string{"a", "b", "c", "d"} {
		output(t, name)
	}
	write(t, "copied", "result")
	write(t, "c.ready", "")
	for _, c := range []struct {
		name   string
		change func()
		want   []string
	}{
		{"the first step runs", func() {}, nil},
		{"it marks an output", func() { write(t, "b.ready", "") }, []string{"boinc_ufr_b"}},
		{"it has finished", func() { task.now.State.Shares = []float64{1} }, nil},
		{"that is saved", task.save, []string{"boinc_ufr_a", "boinc_ufr_c"}},
		{"a restart", task.restart, nil},
		{"the end", func() { _ = task.finish(ending.Done()) }, []string{"boinc_ufr_d"}},
	} {
		task.client.announcements = 0
		c.change()
		task.send()
		got, _ := filepath.Glob("boinc_ufr_*")
		if !slices.Equal(got, c.want) || (task.client.announcements > 0) != (c.want != nil) {
			t.Errorf("%s: requested %v, with %d announcements", c.name, got, task.client.announcements)
		}
		for _, request := range got {
			os.Remove(request)
		}
	}
	if log := task.logged.String(); strings.Count(log, "cannot upload") != 2 || !strings.Contains(log, "<copy_file/>") {
		t.Errorf("logged %s", log)
	}
}

func TestStateThatWasHandedOutNeverChanges(t *testing.T) {
	task := newTestTask(t)
	task.now.Job.Trickles, task.now.Job.Steps[1].Uploads = []job.Trickle{{Variety: "v", File: "out"}}, []string{"out"}
	output(t, "out")
	earlier := func() state.Sent {
		return state.Sent{Queued: 1, Trickles: map[string]state.Trickle{"v out": {Digest: "old"}}, Uploads: []string{"first", "spare"}[:1]}
	}
	task.now.Saved.Sent = earlier()
	task.restart()
	handedOut := state.State{CPU: 1}
	task.SaveTo(&handedOut)
	if err := task.finish(ending.Done()); err != nil || task.now.Saved.Sent.Queued != 2 || len(task.now.Saved.Sent.Uploads) != 2 {
		t.Fatalf("Finish = %v, with %+v", err, task.now.Saved.Sent)
	}
	if !reflect.DeepEqual(handedOut, state.State{CPU: 1, Sent: earlier()}) || handedOut.Sent.Uploads[:2][1] != "spare" {
		t.Errorf("it has become %+v", handedOut)
	}
}

func TestNothingIsSentWithoutAProject(t *testing.T) {
	task := newTestTask(t)
	task.payEveryMinute()
	task.Outbox, task.now.State.Wall = New(nil, zerolog.Nop(), nil), 60
	task.Restore(state.State{})
	task.send()
	err := task.finish(ending.Done())
	if files, _ := os.ReadDir("."); err != nil || len(files) > 0 {
		t.Errorf("Finish = %v, and the folder holds %v", err, files)
	}
}

package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"allot/bench/results"
	"allot/internal/testkit"
)

// bare stands in for a wrapper that does nothing but fork, exec and wait.
const bare = subject("bare")

// A timedTask is a job whose processes leave the time in the ledger: first the one that is about to
// become the wrapper, and then each step as it begins and as it ends.
type timedTask struct {
	who    subject
	slot   *testkit.Slot
	exited time.Time
}

// beforeFirstStep returns the milliseconds from the wrapper's start to its first step.
func (task *timedTask) beforeFirstStep() float64 {
	stamps := task.slot.Ledger.Members()
	return milliseconds(stamps[1].LastBeat.Sub(stamps[0].LastBeat))
}

// betweenSteps returns the milliseconds from the end of each step to the start of the next.
func (task *timedTask) betweenSteps() (gaps []float64) {
	stamps := task.slot.Ledger.Members()
	for i := 3; i < len(stamps); i += 2 {
		gaps = append(gaps, milliseconds(stamps[i].LastBeat.Sub(stamps[i-1].LastBeat)))
	}
	return gaps
}

// timeSteps measures what a wrapper adds around steps. Tasks start in turn, and overlap only to sleep.
func timeSteps(t *trial) {
	var running sync.WaitGroup
	defer running.Wait()
	var empty, paced []*timedTask
	everyone := append([]subject{bare}, subjects()...)
	for range rounds(9, 8*time.Second) {
		for _, who := range everyone {
			task := startTimed(t, who, make([]float64, 10), &running)
			if empty = append(empty, task); who != stock {
				awaitMembers(t, task.slot, 1+2*10)
			}
		}
	}
	// A wrapper that polls is at its worst with empty steps, so gaps are timed after steps of any length.
	random := rand.New(rand.NewPCG(1, 1))
	for range rounds(3, 10*time.Second) {
		lengths := make([]float64, 6)
		for i := range lengths {
			lengths[i] = random.Float64()
		}
		for _, who := range everyone {
			paced = append(paced, startTimed(t, who, lengths, &running))
		}
	}
	if running.Wait(); t.Failed() {
		return
	}

	first, between := map[subject]results.Samples{}, map[subject]results.Samples{}
	for _, task := range empty {
		first[task.who] = append(first[task.who], task.beforeFirstStep())
		t.add(string(task.who)+"/ten steps s", task.exited.Sub(task.slot.Ledger.Members()[0].LastBeat).Seconds())
	}
	for _, task := range paced {
		between[task.who] = append(between[task.who], task.betweenSteps()...)
	}
	addBeyondBare(t, "first step ms", first)
	addBeyondBare(t, "between steps ms", between)
}

func startTimed(t *trial, who subject, lengths []float64, running *sync.WaitGroup) *timedTask {
	app := testkit.FakeApp(t)
	var scripts []string
	for _, length := range lengths {
		scripts = append(scripts, fmt.Sprintf("rest 0 exec %s beat 1000 rest %.3f", app, length))
	}
	timed := &timedTask{who: who}
	if who == bare {
		timed.slot = signals.slot(t, 1)
		timed.slot.Program, timed.slot.Args = app, nil
		for _, script := range scripts {
			timed.slot.Args = append(timed.slot.Args, strings.Fields("fork 1 [ exec "+app+" "+script+" ] wait")...)
		}
	} else {
		timed.slot = who.slot(t, 1, scripts...)
	}
	s := timed.slot
	stampStart(s)
	task := s.Start()
	running.Go(func() {
		exit := task.Wait()
		timed.exited = time.Now()
		if stamps := len(s.Ledger.Members()); exit.Code != 0 || stamps != 1+2*len(lengths) {
			t.Errorf("%s ended with %+v after %d time stamps", who, exit, stamps)
		}
	})
	awaitMembers(t, s, 2)
	return timed
}

func addBeyondBare(t *trial, name string, times map[subject]results.Samples) {
	for who, samples := range times {
		for _, sample := range samples {
			if who != bare {
				sample -= times[bare].Median().Value
			}
			t.add(string(who)+"/"+name, sample)
		}
	}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

package wrapper

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"allot/internal/proc"
	"allot/internal/testkit"
)

var grain = flag.Duration("grain", 30*time.Minute, "the simulated time that one turn of the loop takes")

const (
	day                    = 24 * time.Hour
	monthDays, monthCredit = 30, 3000
)

// world is the loop's alarm. While the loop sleeps, it plays the client and the work of a real
// program that only waits: one step a day, with a suspension at night.
type world struct {
	slot   *testkit.Slot
	client *testkit.Task
	task   *Task

	began     time.Time
	ended     int // steps
	suspended bool
	turns     int
	ran       time.Duration

	paid, runTime, fraction float64
	trickles, setbacks      int
	figures                 []map[string]int // at the end of each day
}

func (w *world) Sleep(wait time.Duration) []os.Signal {
	activity := w.task.runner.Activity()
	_, main := w.task.runner.Families()
	working := activity.Step != nil && activity.Index == w.ended && main != proc.Unclaimed
	if working {
		wait = max(wait, *grain)
	}
	time.Sleep(wait)
	if w.turns++; !w.suspended && w.task.group.Backend() != "" && w.task.phase <= stopping {
		w.ran += max(0, wait)
	}
	if w.read(); working {
		w.live(time.Since(w.began) - time.Duration(w.ended)*day)
	}
	return []os.Signal{syscall.SIGCHLD}
}

// Wake has nothing to do: simulated time stands still until all work in the background has ended.
func (*world) Wake() {}

func (w *world) read() {
	w.client.Poll()
	for _, status := range w.client.Statuses() {
		if status.Fraction < w.fraction {
			w.setbacks++
		}
		w.fraction = status.Fraction
	}
	trickles := w.client.Trickles()
	w.paid, w.runTime = w.paid+testkit.Sum(trickles, "credit"), w.runTime+testkit.Sum(trickles, "runtime")
	w.trickles += len(trickles)
	w.client.Forget()
}

func (w *world) live(today time.Duration) {
	night := today >= 2*time.Hour && today < 6*time.Hour
	switch {
	case night && !w.suspended:
		w.client.Suspend()
	case !night && w.suspended:
		w.client.Resume()
		w.slot.Init.NCPUs = float64(1 + w.ended%2)
		w.client.Reread()
	case !night:
		w.slot.Write("progress", fmt.Sprintf("%d/%d\n", min(today, day), day))
		w.slot.Write("checkpoint", fmt.Sprint(time.Now().Unix()))
	}
	if w.suspended = night; today < day {
		return
	}
	w.measure()
	w.slot.Write(fmt.Sprint("end", w.ended), "")
	// The program lives in real time. Hours of ours would pass while it exits, so wait until it can be reaped.
	for w.ended++; unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil) == unix.EINTR; {
		continue
	}
}

func (w *world) measure() {
	runtime.GC()
	runtime.GC() // for what the first left in pools
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	figures := w.slot.OwnFiles()
	_, figures["descriptors"], _ = testkit.Process{PID: os.Getpid()}.Footprint()
	figures["heap"], figures["goroutines"] = int(memory.HeapAlloc), runtime.NumGoroutine()
	w.figures = append(w.figures, figures)
}

func TestAMonth(t *testing.T) {
	testkit.Heavy(t, "it draws the page 1,500 times")
	s := testkit.NewSlot(t, testkit.AsIs)
	s.Init.NoPriorityChange = true // at the lowest priority a busy machine starves the program
	job := fmt.Sprintf("[credit]\nwork = %d\nper_unit = 1\ntrickle = '3h'\n", monthCredit)
	for step := range monthDays {
		job += fmt.Sprintf("[[step]]\ncommand = %s\nprogress_file = 'progress'\ncheckpoint_file = 'checkpoint'\n"+
			"stall_timeout = '3h'\ntime_limit = '23h'\n", testkit.Command(t, fmt.Sprint("await end", step)))
	}
	s.Write("job.toml", job)
	w := &world{slot: s, client: s.Prepare()}
	if status := w.run(t); status != 0 {
		t.Fatalf("the exit status is %d", status)
	}
	w.read()

	report, ran := s.Report(), w.ran.Seconds()
	t.Logf("%d turns, %.1f days of running, %d trickles", w.turns, ran/day.Seconds(), w.trickles)
	if want := (monthDays * 20 * time.Hour).Seconds(); math.Abs(ran-want) > want/20 {
		t.Errorf("the task ran for %.0f s, want %.0f", ran, want)
	}
	if math.Abs(report.WallSeconds-ran) > 1 || math.Abs(w.runTime-ran) > 1 {
		t.Errorf("it ran for %.0f s; the report says %.0f, and the trickles %.0f", ran, report.WallSeconds, w.runTime)
	}
	if report.Credit != monthCredit || math.Abs(w.paid-monthCredit) > 0.01 || w.fraction != 1 || w.setbacks > 0 {
		t.Errorf("the credit is %g, the trickles pay %g, and progress ends at %g after %d setbacks", report.Credit, w.paid, w.fraction, w.setbacks)
	}
	// On the simulated clock the app uses next to no CPU, and the log rightly says so a few times.
	log := s.Stderr()
	idleNotices := regexp.MustCompile(`.*almost no CPU.*\n(.*warning:   .*\n)+`)
	if len(log) > 16<<10 || strings.Contains(idleNotices.ReplaceAllString(log, ""), "warning") || strings.Contains(log, "time limit") {
		t.Errorf("the log is long, or tells of trouble")
	}
	w.expectFlat(t)
}

func (w *world) run(t *testing.T) (status int) {
	enter(t, w.slot)
	defer func() { // the thread that starts programs never ends, which synctest takes for a leak
		if problem := recover(); problem != nil && !strings.Contains(fmt.Sprint(problem), "main bubble goroutine has exited") {
			panic(problem)
		}
	}()
	status = -1
	synctest.Test(t, func(t *testing.T) {
		w.began = time.Now()
		task, err := newTask(asWrapper, w, 2**grain)
		testkit.Check(t, err)
		w.task = task
		status = w.task.run()
	})
	return status
}

// expectFlat compares the last days with the middle ones, by when the timeline is full.
func (w *world) expectFlat(t *testing.T) {
	most := func(name string, days []map[string]int) (figure int) {
		for _, figures := range days {
			figure = max(figure, figures[name])
		}
		return figure
	}
	// A step adds its share to the state, its lines to the log, its marks to the page and its sample to the profile.
	perStep := map[string]int{"allot_page.html": 500, "allot_state.json": 4, "stderr.txt": 150, "allot_profiles": 200, "heap": 2000, "wrapper_checkpoint.txt": 1}
	for _, name := range slices.Sorted(maps.Keys(w.figures[monthDays-1])) {
		middle, last := most(name, w.figures[10:20]), most(name, w.figures[20:])
		t.Logf("%-24s day 1: %8d   days 11 to 20: %8d   days 21 to 30: %8d", name, w.figures[0][name], middle, last)
		if name == "passing files" {
			middle = max(middle, 500) // a trickle
		}
		if last > middle+middle/20+10*perStep[name] {
			t.Errorf("%s has grown from %d to %d", name, middle, last)
		}
	}
}

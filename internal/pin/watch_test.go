package pin

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"allot/internal/proc"
	"allot/internal/testkit/seeded"
)

// doing is how a thread spends a window: the shares of it in which it runs and waits.
type doing struct {
	id          int
	cpus        []int
	ran, waited float64
}

// history makes one look after another.
type history struct {
	now    look
	totals map[int]proc.Thread
}

func (h *history) after(span time.Duration, threads ...doing) look {
	if h.totals == nil {
		h.totals = map[int]proc.Thread{}
	}
	h.now.threads, h.now.runnable = nil, h.now.runnable+span
	for _, d := range threads {
		total, ran := h.totals[d.id], time.Duration(d.ran*float64(span))
		total = proc.Thread{ID: d.id, Runnable: d.ran+d.waited > 0.5, Ran: total.Ran + ran, Waited: total.Waited + time.Duration(d.waited*float64(span))}
		h.totals[d.id], h.now.cpu = total, h.now.cpu+ran
		h.now.threads = append(h.now.threads, proc.PinnedThread{Thread: total, CPUs: d.cpus})
	}
	return h.now
}

func ids(threads []proc.PinnedThread) (ids []int) {
	for _, thread := range threads {
		ids = append(ids, thread.ID)
	}
	return ids
}

var one, other, both = []int{4}, []int{5}, []int{4, 5}

func TestOnlyThreadsThatStayCrowdedAreSurplus(t *testing.T) {
	for name, c := range map[string]struct {
		first, second []doing // with no second, the first again
		want          []int
	}{
		"two spinners on one CPU":    {first: []doing{{1, one, 0, 0}, {2, one, 0.5, 0.5}, {3, one, 0.5, 0.5}}, want: []int{3}},
		"two on two":                 {first: []doing{{1, both, 1, 0}, {2, both, 1, 0}}},
		"three on two":               {first: []doing{{1, both, 0.7, 0.3}, {2, both, 0.7, 0.3}, {3, both, 0.6, 0.4}}, want: []int{3}},
		"workers on their own CPUs":  {first: []doing{{1, one, 1, 0}, {2, other, 1, 0}}},
		"a main program beside one":  {first: []doing{{1, both, 1, 0}, {2, one, 1, 0}}},
		"a light thread beside one":  {first: []doing{{1, one, 0.9, 0.1}, {2, one, 0.1, 0.1}}},
		"two that take turns":        {first: []doing{{1, one, 0.5, 0}, {2, one, 0.5, 0}}},
		"both starved by the host":   {first: []doing{{1, one, 0.01, 0.99}, {2, one, 0.01, 0.99}}},
		"a parent that hands over":   {first: []doing{{1, one, 0.5, 0.5}, {2, one, 0.5, 0.5}}, second: []doing{{1, one, 0, 0}, {2, one, 1, 0}}},
		"a wait that has not ended":  {first: []doing{{1, one, 0.6, 0.4}, {2, one, 0.4, 0.6}}, second: []doing{{1, one, 1, 0}, {2, one, 0, 0.6}}, want: []int{2}},
		"a thread that has just run": {first: []doing{{1, one, 1, 0}}, second: []doing{{1, one, 0.5, 0.5}, {2, one, 0.5, 0.5}}},
	} {
		var h history
		var crowd crowding
		if c.second == nil {
			c.second = c.first
		}
		early := crowd.surplus(h.after(time.Second, c.first...))
		if got := ids(crowd.surplus(h.after(time.Second, c.second...))); !slices.Equal(got, c.want) || len(early) > 0 {
			t.Errorf("%s: got %v and then %v, want %v", name, ids(early), got, c.want)
		}
	}
}

func TestAsManyBusyThreadsStayAsThereAreCPUs(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		cpus := rapid.SliceOfNDistinct(rapid.IntRange(0, 63), 1, 8, rapid.ID).Draw(t, "cpus")
		busy := rapid.IntRange(1, 40).Draw(t, "busy")
		var threads []doing
		for id := range busy {
			ran := min(1, float64(len(cpus))/float64(busy))
			threads = append(threads, doing{2 * id, cpus, ran, 1 - ran}, doing{2*id + 1, cpus, 0, rapid.Float64Range(0, 0.2).Draw(t, "light")})
		}
		var h history
		var crowd crowding
		crowd.surplus(h.after(time.Second, threads...))
		var want []int
		for id := len(cpus); id < busy; id++ {
			want = append(want, 2*id)
		}
		if got := ids(crowd.surplus(h.after(time.Second, threads...))); !slices.Equal(got, want) {
			t.Errorf("of %d busy threads on %d CPUs, got %v", busy, len(cpus), got)
		}
	})
}

func TestCrowdingRecursOnlyIfItTakesMuchOfTheStep(t *testing.T) {
	for crowdedEvery, want := range map[int]bool{1: true, 5: true, 20: false} {
		var h history
		var crowd crowding
		for second := 1; second <= 100; second++ {
			if second%crowdedEvery == 0 {
				crowd.surplus(h.after(time.Second, doing{2 * second, one, 0.5, 0.5}, doing{2*second + 1, one, 0.5, 0.5}))
			} else {
				crowd.surplus(h.after(time.Second, doing{2 * second, one, 1, 0}))
			}
			if second < 3 && crowd.recurs() {
				t.Errorf("it recurs after %d s", second)
			}
		}
		if crowd.recurs() != want {
			t.Errorf("crowded every %d s: got %v", crowdedEvery, !want)
		}
	}
}

func TestAThreadHasCollidedOnlyIfItWaitsWhileACPUIsIdle(t *testing.T) {
	for name, c := range map[string]struct {
		waited, held, idleCPUs float64
		want                   []int
	}{
		"beside an idle CPU":     {waited: 0.5, idleCPUs: 1, want: []int{1}},
		"on a full host":         {waited: 0.5, idleCPUs: 0.1},
		"a short wait":           {waited: 0.1, idleCPUs: 1},
		"held by a kernel quota": {waited: 0.5, held: 0.5, idleCPUs: 1},
	} {
		var h history
		var watch collisions
		for second, want := range [][]int{nil, c.want} {
			h.now.held += time.Duration(c.held * float64(time.Second))
			now := h.after(time.Second, doing{1, one, 1 - c.waited, c.waited})
			idleTime := func() time.Duration { return time.Hour + time.Duration(c.idleCPUs*float64(now.runnable)) }
			if got := ids(watch.victims(now, time.Unix(0, 0).Add(now.runnable), idleTime)); !slices.Equal(got, want) {
				t.Errorf("%s: got %v in second %d, want %v", name, got, second, want)
			}
		}
	}
}

// spinners is one process whose threads always want the first CPU, until they are set free.
type spinners struct {
	count, freed int
	each         proc.Thread
}

func (s *spinners) List() []proc.Info                 { return []proc.Info{{Family: 1}} }
func (s *spinners) Unpin(threads []proc.PinnedThread) { s.freed += len(threads) }

func (s *spinners) PinnedThreads(proc.Scope, int) (threads []proc.PinnedThread) {
	for id := range s.count - s.freed {
		s.each.ID, s.each.Runnable = id, true
		threads = append(threads, proc.PinnedThread{Thread: s.each, CPUs: []int{0}})
	}
	return threads
}

func TestAProcessWiderThanTheHostStaysPinnedWhileItGetsItsGrant(t *testing.T) {
	for name, c := range map[string]struct {
		threads   int
		grant     float64
		sharedFor int // seconds of each minute in which it gets half of its CPU
		freed     bool
	}{
		"a CPU for each thread": {threads: 4, grant: 1, freed: true},
		"one thread too many":   {threads: 5, grant: 1},
		"a larger grant":        {threads: 5, grant: 1.1, freed: true},
		"no limit":              {threads: 5, freed: true},
		"its CPU is shared":     {threads: 5, grant: 1, sharedFor: 60, freed: true},
		"short spells of load":  {threads: 5, grant: 1, sharedFor: 20},
	} {
		task := &spinners{count: c.threads}
		p := &Pins{threads: task, allowed: []int{0, 1, 2, 3}, families: map[proc.Family]bool{}}
		var now Clocks
		p.Started(1, now)
		for second := range 180 {
			used := time.Second
			if second%60 < c.sharedFor {
				used /= 2
			}
			now.CPU, now.Runnable = now.CPU+used, now.Runnable+time.Second
			task.each.Ran += used / time.Duration(c.threads)
			task.each.Waited = now.Runnable - task.each.Ran
			p.Watch(now, c.grant)
		}
		if (task.freed > 0) != c.freed {
			t.Errorf("%s: %d threads were set free", name, task.freed)
		}
	}
}

func TestTheSameThreadsCrowdingForLongIsNoRecurrence(t *testing.T) {
	var h history
	var crowd crowding
	for range 10 {
		crowd.surplus(h.after(time.Second, doing{1, one, 0.5, 0.5}, doing{2, one, 0.5, 0.5}))
	}
	if crowd.recurs() {
		t.Error("pinning would end for the step, though to free one thread is enough")
	}
}

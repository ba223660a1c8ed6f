package gpu

import (
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"allot/internal/boinc"
	"allot/internal/drm"
	"allot/internal/job"
	"allot/internal/proc"
	"allot/internal/report"
	"allot/internal/testkit"
)

// fakeVendor's driver behaves as its name says.
type fakeVendor struct {
	nvidia
	behaviour string
}

var fakeVendors = []vendor{fakeVendor{behaviour: "works"}, fakeVendor{behaviour: "fails"}, fakeVendor{behaviour: "crashes"}}

func (v fakeVendor) name() string { return v.behaviour }

func (v fakeVendor) watch(reply func(answer) (question, bool)) error {
	switch v.behaviour {
	case "fails":
		return errors.New("no driver")
	case "crashes":
		os.Exit(3)
	}
	for n, more := 1, true; more; n++ {
		_, more = reply(answer{Samples: []Sample{{Card: twoCards[0], Utilization: float64(n) / 10}, {Card: twoCards[1]}}})
	}
	return nil
}

// A monitor's child is a copy of the test program, which must then run no tests.
func init() {
	if os.Args[0] == childRole {
		vendors = fakeVendors
		if os.Args[1] == everyMaker {
			vendors = vendors[:2]
		}
		_, _ = RunChild(os.Args)
		os.Exit(0)
	}
}

func useFakeVendors(t *testing.T) {
	showAllCards(t)
	real := vendors
	vendors = fakeVendors
	t.Cleanup(func() { vendors = real })
}

func TestAProbeWakesTheTaskWhateverTheDriverDoes(t *testing.T) {
	useFakeVendors(t)
	for behaviour, want := range map[string]string{"works": "the card is GPU 0", "fails": ": no driver", "crashes": ": the driver crashed"} {
		woken := make(chan bool, 1)
		m := NewMonitor(Request{Vendor: behaviour}, nil, zerolog.Nop(), func() { woken <- true })
		done := m.Probe()
		testkit.WaitFor(t, "the wake-up", func() bool { return len(woken) > 0 })
		if !done && !m.Probe() {
			t.Fatalf("%s: it woke the task before the answer was there", behaviour)
		}
		if err := m.Assign(&job.Job{}); err != nil || !strings.Contains(m.Assignment().Reason, want) {
			t.Errorf("%s: %+v, %v", behaviour, m.Assignment(), err)
		}
	}
	if cards, problem := Find(); !slices.Equal(cards, twoCards) || problem != "" {
		t.Errorf("of all makers: %v, %q", cards, problem)
	}
}

func TestATaskThatMayUseNoCardLeavesTheDriverAsleep(t *testing.T) {
	for _, request := range []Request{{Device: -1, OnlyIfGiven: true}, {OtherHost: true}} {
		m := NewMonitor(request, twoCards, zerolog.Nop(), func() {})
		done := m.Probe()
		if m.Watch(); !done || m.prober != nil || m.watcher != nil || len(m.Cards()) != 2 || m.Report() != nil {
			t.Errorf("%+v", m)
		}
	}
}

func TestAWatchedCardIsSampledAgainUntilTheMonitorIsClosed(t *testing.T) {
	useFakeVendors(t)
	m := NewMonitor(Request{Vendor: "works"}, twoCards, zerolog.Nop(), func() {})
	testkit.Check(t, m.Assign(&job.Job{}))
	m.Watch()
	watcher := m.watcher
	testkit.WaitFor(t, "the second sample", func() bool {
		watcher.askedAt = time.Time{} // so that the next question is due
		reading, _ := m.Update(func() []proc.Info { return nil }, false)
		return reading.Utilization == 0.2
	})
	m.Close()
	testkit.WaitFor(t, "the child to end", func() bool {
		a, _ := watcher.poll(time.Hour)
		return a.Problem != ""
	})
}

// watching returns a monitor of the first card, whose child is played by the test.
func watching(t *testing.T, request Request, log *strings.Builder) (*Monitor, *child) {
	showAllCards(t)
	m := NewMonitor(request, twoCards, zerolog.New(log), func() {})
	testkit.Check(t, m.Assign(&job.Job{}))
	m.watcher = &child{answers: make(chan answer, 1), stop: func() {}, asking: true, askedAt: time.Now(), polledAt: time.Now()}
	return m, m.watcher
}

func ownProcesses() []proc.Info {
	return []proc.Info{{Identity: proc.Identity{PID: 10}}, {Identity: proc.Identity{PID: 11}}}
}

func TestTheReportSumsUpTheTasksOwnUseAndAWrongCardIsWarnedOfOnce(t *testing.T) {
	for several, warnings := range map[bool]int{false: 1, true: 0} {
		var log strings.Builder
		m, c := watching(t, Request{Several: several}, &log)
		for _, own := range []Sample{
			{Card: twoCards[0], Utilization: 1, Watts: 100, Celsius: 70, Processes: map[int]uint64{10: 5, 11: 6, 99: 1000}},
			{Card: twoCards[0], Utilization: 0.5, Watts: 200, Celsius: 60, Processes: map[int]uint64{10: 4}},
		} {
			c.answers <- answer{Samples: []Sample{own, {Card: twoCards[1], Celsius: 99, Processes: map[int]uint64{11: 500}}}}
			if _, isNew := m.Update(ownProcesses, true); !isNew {
				t.Error("the sample was no news")
			}
		}
		want := report.GPU{Name: "A", Utilization: 0.75, PeakMemory: 11, Watts: 150, PeakCelsius: 70, WrongCard: !several}
		last := Reading{0.5, 4, 60}
		if several { // the other card is the task's too, and is hotter
			want.PeakCelsius, last.Celsius = 99, 99
		}
		if *m.Report() != want || m.Latest() != last || strings.Count(log.String(), "wrong GPU") != warnings {
			t.Errorf("%+v, last %+v; logged %s", m.Report(), m.Latest(), &log)
		}
	}
}

func TestATaskWhoseCardIsInDoubtHasNoReadingsUntilItUsesOne(t *testing.T) {
	twins := []Card{seen(Intel, "Arc", 1, 0), seen(Intel, "Arc", 2, 0)}
	m := NewMonitor(Request{Vendor: "intel_gpu", Recorded: func() []boinc.RecordedGPU { return nil }}, twins, zerolog.Nop(), func() {})
	testkit.Check(t, m.Assign(&job.Job{}))
	m.watcher = &child{answers: make(chan answer, 1), stop: func() {}}
	idle := drm.Reading{Card: drm.Card{Address: twins[0].PCIAddress}, Sensors: drm.Sensors{Celsius: 99}}
	look := func(sensors drm.Sensors, use drm.Use) bool {
		busy := drm.Reading{Card: drm.Card{Address: twins[1].PCIAddress}, Sensors: sensors, Use: use}
		m.watcher.answers <- m.vendor.(openCLVendor).answer([]drm.Reading{idle, busy})
		_, isNew := m.Update(ownProcesses, true)
		return isNew
	}
	if look(drm.Sensors{Celsius: 80}, drm.Use{Held: map[int]uint64{10: 5}}) || m.Latest() != (Reading{}) || !m.Report().NoReadings {
		t.Errorf("before any use: %+v", m.Latest())
	}
	if look(drm.Sensors{Celsius: 60, Early: true}, drm.Use{InUse: true}) || m.Latest().Celsius != 60 || m.Assignment().UUID != twins[1].UUID {
		t.Errorf("at the first use: %+v on %+v", m.Latest(), m.Assignment())
	}
	look(drm.Sensors{Celsius: 61, Watts: 40, Load: 0.9, LoadKnown: true}, drm.Use{InUse: true, Share: 0.3, ShareKnown: true})
	look(drm.Sensors{Celsius: 62, Watts: 20}, drm.Use{Share: 0.5, ShareKnown: true}) // with no load, the share stands in
	if got, want := m.Report(), (&report.GPU{Name: "Arc", Utilization: 0.7, Watts: 30, PeakCelsius: 62, OwnUtilization: new(0.4)}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	m.watcher.answers <- m.vendor.(openCLVendor).answer([]drm.Reading{idle})
	if reading, _ := m.Update(ownProcesses, true); reading.Celsius != 0 {
		t.Errorf("a temperature outlives its card: %+v", reading)
	}
	look(drm.Sensors{Celsius: 63}, drm.Use{})
	m.watcher.answers <- answer{Problem: "it crashed"}
	if reading, _ := m.Update(ownProcesses, true); reading.Celsius != 0 {
		t.Errorf("a temperature outlives the watch: %+v", reading)
	}
}

func TestADriverIsGivenUpForItsSilenceButNotForTheHostsSleep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		m, c := watching(t, Request{}, &log)
		after := func(gap time.Duration, suspended bool) {
			time.Sleep(gap)
			m.Update(ownProcesses, suspended)
		}
		after(8*time.Hour, false)
		c.answers <- answer{}
		if after(time.Minute, true); m.watcher == nil || c.asking {
			t.Fatalf("it gave up, or asked while suspended: %s", &log)
		}
		silent := time.Now()
		for m.watcher != nil && time.Since(silent) < time.Hour {
			after(time.Second, false)
		}
		if took := time.Since(silent); (took-watchPatience).Abs() > 2*time.Second || !strings.Contains(log.String(), "does not answer") {
			t.Errorf("it gave up after %v: %s", took, &log)
		}
	})
}

func TestALaterProbeIsNeitherStaleNorAbleToLoseTheCards(t *testing.T) {
	useFakeVendors(t)
	m := NewMonitor(Request{Vendor: "works"}, twoCards, zerolog.Nop(), func() {})
	testkit.Check(t, m.Assign(&job.Job{}))
	probe := func(waiting answer, age time.Duration) {
		m.prober = &child{answers: make(chan answer, 1), stop: func() {}, polledAt: time.Now().Add(-age)}
		m.prober.answers <- waiting
		testkit.WaitFor(t, "the probe", m.Probe)
	}
	free := func(bytes uint64) answer {
		card := twoCards[0]
		card.FreeMemory = bytes
		return answer{Samples: []Sample{{Card: card}, {Card: twoCards[1]}}}
	}
	probe(free(5), 0)
	if probe(answer{Problem: "busy"}, 0); len(m.Cards()) != 2 || m.Assignment().FreeMemory != 5 {
		t.Errorf("after a failure: %+v of %v", m.Assignment(), m.Cards())
	}
	if probe(free(7), time.Hour); m.Assignment().FreeMemory != twoCards[0].FreeMemory {
		t.Errorf("after a pause: %+v", m.Assignment())
	}
}

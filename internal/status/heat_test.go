package status

import (
	"strings"
	"testing"
	"time"

	"allot/cgroup"
	"allot/internal/terms"
)

// hot has run for 100 s, of which the grant took 20 s and the temperature limit as many as given.
func hot(cooling time.Duration) Snapshot {
	s := midway()
	s.Terms.Temperature = terms.TemperatureLimit{Celsius: 75, Setting: "max_temperature in allot.toml"}
	s.Use.UnderGrant = cgroup.Usage{Running: 100 * time.Second, Held: 20*time.Second + cooling, Cooling: cooling}
	s.Use.Settled, s.Celsius = true, 74
	return s
}

func TestAHotTaskIsNotAdvisedToTakeMoreCPUs(t *testing.T) {
	if s := hot(time.Second); s.WantedCPUs() == 0 || !strings.Contains(s.HeldBack(), "20% of the time by its grant") {
		t.Errorf("with little cooling it wants %g CPUs, and is %s", s.WantedCPUs(), s.HeldBack())
	}
	s := hot(50 * time.Second)
	want := "cooling 50% of the time to stay at 75 C, as max_temperature in allot.toml asks, and held back 20% of the time by its grant"
	if !strings.HasPrefix(s.HeldBack(), want) || s.Remedy() != "" || !s.SlowedByHeat() {
		t.Errorf("it is %s, with the remedy %q", s.HeldBack(), s.Remedy())
	}
	if s.Celsius = 50; !strings.HasPrefix(s.HeldBack(), want) || s.WantedCPUs() == 0 || s.SlowedByHeat() {
		t.Errorf("once it has cooled, it wants %g CPUs, and is %s", s.WantedCPUs(), s.HeldBack())
	}
	if s.Terms.Temperature.Celsius = 0; !strings.Contains(s.HeldBack(), "40% of the time by its grant") {
		t.Errorf("with the limit lifted it is %s", s.HeldBack())
	}
}

func TestAHotTaskIsNotAdvisedToMeetItsDeadlineWithMoreCPUs(t *testing.T) {
	now := time.Now()
	for available, want := range map[time.Duration]string{
		400 * time.Second: "raise max_temperature in allot.toml to 80",
		280 * time.Second: "raise max_temperature in allot.toml to 80", // it would take more CPUs too
		10 * time.Second:  "more than the task can use",
	} {
		s := hot(50 * time.Second)
		s.SecondsLeft, s.Terms.Deadline = new(600.0), now.Add(available)
		if got := s.DeadlineWarning(now); !strings.Contains(got, want) {
			t.Errorf("with %v left: %s", available, got)
		}
	}
}

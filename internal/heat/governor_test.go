package heat

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"allot/cgroup"
	"allot/internal/state"
	"allot/internal/terms"
)

// rig is a governor with a group whose clock the test turns.
type rig struct {
	*Governor
	usage cgroup.Usage
	share float64
	log   strings.Builder
	limit float64
	card  *float64 // nil for a task with none
}

func (r *rig) Usage() cgroup.Usage        { return r.usage }
func (r *rig) SetTimeShare(share float64) { r.share = share }

func newRig(sys fs.FS) *rig {
	r := &rig{share: 1, limit: 80}
	r.Governor = NewGovernor(sys, r, zerolog.New(&r.log))
	return r
}

func (r *rig) run(seconds int) {
	for range 10 * seconds {
		r.usage.Running += time.Second / 10
		if r.card != nil && r.usage.Running%(2*time.Second) == 0 {
			r.NoteCard(*r.card)
		}
		r.Govern(terms.TemperatureLimit{Celsius: r.limit, Setting: "the limit"}, r.card != nil)
		synctest.Wait()
	}
}

func (r *rig) expect(t *testing.T, share float64, lines ...string) {
	t.Helper()
	log := r.log.String()
	if r.share != share || strings.Count(log, "\n") != len(lines) {
		t.Errorf("the share is %g, want %g and %d lines in the log:\n%s", r.share, share, len(lines), log)
	}
	for _, line := range lines {
		if !strings.Contains(log, line) {
			t.Errorf("the log lacks %q:\n%s", line, log)
		}
	}
	r.log.Reset()
}

func cpuAt(celsius int) fstest.MapFS {
	return sysfs("hwmon/hwmon0/name", "k10temp", "hwmon/hwmon0/temp1_input", fmt.Sprint(1000*celsius))
}

func TestTheHotterOfTheCPUAndTheCardCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(cpuAt(45))
		r.card = new(50.0)
		r.run(60)
		r.expect(t, 1)
		*r.card = 95
		r.run(120)
		r.expect(t, leastShare, "the card is at 95 C, and the limit is 80, so the task is slowed", "the card is still at 95 C")
		*r.card = 50
		r.run(240)
		r.expect(t, 1)
	})
}

func TestAMissingSensorIsMentionedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(sysfs())
		r.run(1)
		r.expect(t, 1, "the limit does not hold for the CPU")
		r.run(300)
		r.expect(t, 1)

		r = newRig(cpuAt(45))
		r.card = new(0.0)
		r.run(300)
		r.expect(t, 1, "the limit does not hold for the card")
	})
}

func TestASensorThatVanishesIsFoundUnderItsNewNumber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sys := cpuAt(95)
		r := newRig(sys)
		r.run(120)
		r.log.Reset()
		clear(sys)
		r.run(20)
		r.expect(t, leastShare)
		r.run(20)
		r.expect(t, 1, "does not hold for the CPU")
		for name, file := range cpuAt(95) {
			sys[strings.Replace(name, "hwmon0", "hwmon3", 1)] = file
		}
		r.run(120)
		r.expect(t, leastShare)
	})
}

type hangingFS chan struct{}

func (h hangingFS) Open(string) (fs.File, error) {
	<-h
	return nil, fs.ErrNotExist
}

func TestASensorThatHangsLeavesTheCardInCharge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sys := make(hangingFS)
		defer close(sys)
		r := newRig(sys)
		r.card = new(95.0)
		r.run(120)
		r.expect(t, leastShare, "so the task is slowed", "is still at", "does not hold for the CPU")
	})
}

func TestALiftedLimitFreesTheTaskAndKeepsTheRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(cpuAt(90))
		r.Restore(state.State{Cooling: 100, PeakCelsius: 85})
		r.run(120)
		r.log.Reset()
		r.limit, r.usage.Cooling = 0, 7*time.Second
		r.run(1)
		r.expect(t, 1)
		var saved state.State
		if r.SaveTo(&saved); saved.Cooling != 107 || saved.PeakCelsius != 90 || r.Celsius() != 0 {
			t.Errorf("saved %g s and %g degrees, and shows %g", saved.Cooling, saved.PeakCelsius, r.Celsius())
		}
	})
}

func TestAReleaseLastsUntilTheNextTurnAndKeepsTheShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(cpuAt(90))
		r.run(120)
		r.log.Reset()
		r.Release()
		r.expect(t, 1)
		r.run(1)
		r.expect(t, leastShare)
	})
}

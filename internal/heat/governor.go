// Package heat keeps a task's CPU and card at the volunteer's temperature limit, by giving the task a smaller
// share of its time. The controller is a pure function; a Governor feeds it the sensors and applies its answer.
package heat

import (
	"cmp"
	"io/fs"
	"time"

	"github.com/rs/zerolog"

	"allot/cgroup"
	"allot/internal/background"
	"allot/internal/state"
	"allot/internal/terms"
)

// These are on the group's running clock, so a suspended task reads no sensor and keeps its share.
const (
	readEvery = time.Second
	// A sensor that has been silent for this long counts as missing. Until then its last reading stands.
	readingLasts = 30 * time.Second
)

// Group is the task's processes.
type Group interface {
	Usage() cgroup.Usage
	SetTimeShare(share float64)
}

// Governor owns a task's temperature and its share of time. It does nothing while there is no limit.
type Governor struct {
	sys   fs.FS
	group Group
	log   zerolog.Logger

	reader  background.Worker[cpuReading] // a sensor behind the firmware can take long to answer
	sensors cpuSensors
	due     time.Duration

	cpu, card reading
	control   control
	steeredAt time.Duration
	limitedAt *time.Duration // since when there has been a limit; nil with none

	earlierCooling, peakCelsius float64
	said                        map[remark]bool
}

type cpuReading struct {
	sensors cpuSensors
	celsius float64
}

// reading is a sensor's last good answer.
type reading struct {
	celsius float64
	at      time.Duration
}

func (r *reading) note(celsius float64, now time.Duration) {
	if celsius > 0 {
		*r = reading{celsius, now}
	} else if now-r.at > readingLasts {
		r.celsius = 0
	}
}

// NewGovernor returns a governor that finds the CPU's sensors in sys, which is the root of sysfs.
func NewGovernor(sys fs.FS, group Group, log zerolog.Logger) *Governor {
	// The loop's next poll is soon enough for a reading, so the reader does not wake it.
	return &Governor{sys: sys, group: group, log: log, reader: background.NewWorker[cpuReading](func() {}), said: map[remark]bool{}}
}

// Restore takes the governor's part of a saved state.
func (g *Governor) Restore(saved state.State) {
	g.earlierCooling, g.peakCelsius = saved.Cooling, saved.PeakCelsius
}

// SaveTo fills in the governor's part of the state.
func (g *Governor) SaveTo(now *state.State) {
	now.Cooling, now.PeakCelsius = g.earlierCooling+g.group.Usage().Cooling.Seconds(), g.peakCelsius
}

// Celsius returns the temperature of the hotter of the CPU and the card, or 0 with no limit or no sensor.
func (g *Governor) Celsius() float64 {
	if g.limitedAt == nil {
		return 0
	}
	return max(g.cpu.celsius, g.card.celsius)
}

// NoteCard takes in a reading of the task's card. 0 is none.
func (g *Governor) NoteCard(celsius float64) { g.card.note(celsius, g.group.Usage().Running) }

// Govern does what is due. Call it often while the task's programs run. It never waits for a sensor.
func (g *Governor) Govern(limit terms.TemperatureLimit, usesCard bool) {
	if limit.Celsius == 0 {
		g.limitedAt, g.control = nil, control{}
	} else {
		g.follow(limit, usesCard)
	}
	g.group.SetTimeShare(cmp.Or(g.control.share, 1))
}

// follow reads the sensors when that is due, and feeds the controller.
func (g *Governor) follow(limit terms.TemperatureLimit, usesCard bool) {
	now := g.group.Usage().Running
	if g.limitedAt == nil {
		g.limitedAt, g.due = &now, now
	}
	answer, answered := g.reader.Take()
	if answered {
		g.sensors = answer.sensors
	}
	isDue := now >= g.due
	if answered || (isDue && g.reader.Busy()) { // a CPU sensor that hangs must not keep the card from being heard
		g.cpu.note(answer.celsius, now)
		g.card.note(0, now)
		g.steer(limit.Celsius, now)
		g.remark(limit, usesCard, now)
	}
	if isDue {
		g.due = now + readEvery
		g.startReading()
	}
}

func (g *Governor) startReading() {
	if g.reader.Busy() {
		return
	}
	// A sensor's number can change when its driver is loaded again, so look anew while there is no reading.
	sys, sensors, search := g.sys, g.sensors, g.cpu.celsius == 0
	g.reader.Start(func() cpuReading {
		if search {
			sensors = findCPUSensors(sys)
		}
		return cpuReading{sensors, sensors.hottest(sys)}
	})
}

func (g *Governor) steer(limit float64, now time.Duration) {
	celsius := g.Celsius()
	if celsius == 0 {
		g.control = control{}
		return
	}
	g.control = g.control.next(celsius, limit, (now - g.steeredAt).Seconds())
	g.steeredAt, g.peakCelsius = now, max(g.peakCelsius, celsius)
}

// Release gives the task the whole of its time until the next Govern, as a program that is asked to end needs.
func (g *Governor) Release() { g.group.SetTimeShare(1) }

package main

import (
	"fmt"
	"strings"
	"time"

	"allot/internal/testkit"
)

// The second step measures the state while the queue's log is still there.
const queueJob = `[[step]]
workers = { command = ["/bin/true", "${unit}"], units = %d }
[[step]]
command = ["sh", "-c", "cat allot_units.log allot_state.json > state"]
`

// queue times trivial units, two at a time, beside xargs -P.
func queue(t *trial) {
	units := sized(10_000, 300)
	t.run("short", func(t *trial) {
		for range rounds(3, 95*time.Second) {
			t.run("xargs", func(t *trial) {
				s := signals.slot(t, 2)
				s.Write("units", strings.Repeat("1\n", units))
				s.Program, s.Args = "xargs", strings.Fields("-a units -n 1 -P 2 /bin/true")
				timeUnits(t, s, units)
			})
			t.run("allot", func(t *trial) { timeQueue(t, signals, units) })
		}
	})
	t.run("long/allot", func(t *trial) { timeQueue(t, signals, 10*units) })
}

func timeQueue(t *trial, who subject, units int) {
	s := who.slot(t, 2)
	useTOML(t, s, fmt.Sprintf(queueJob, units))
	timeUnits(t, s, units)
	t.add("state bytes a unit", float64(len(s.Read("state")))/float64(units))
}

func timeUnits(t *trial, s *testkit.Slot, units int) {
	s.Poll = 2 * sampling
	began, forks := time.Now(), count("/proc/stat", "processes")
	awaitSuccess(t, s.Start())
	elapsed := time.Since(began)
	if forks = count("/proc/stat", "processes") - forks; forks < float64(units) {
		t.Fatalf("the host started only %g processes for %d units", forks, units)
	}
	t.add("ms a unit", milliseconds(elapsed)/float64(units))
}

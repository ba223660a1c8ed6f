package main

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"allot/internal/cgroupfs"
	"allot/internal/testkit"
)

// A starter is a way to start a program as a task: under one of the wrappers, or under none.
type starter string

const (
	byHand       = starter("by hand") // no wrapper, and the program is told the right width
	noWrapper    = starter("no wrapper")
	stockWrapper = starter("stock")
	earlierAllot = starter("earlier")
	thisAllot    = starter("allot")
	withOption   = starter("option") // this Allot with --limit-cpu-count
)

// available reports whether the flags name the starter's wrapper.
func (how starter) available() bool {
	return (how != stockWrapper || *stockPath != "") && (how != earlierAllot || *earlierPath != "")
}

// slot prepares a task that runs a command, with its standard output in the file "out". A wrapper gets
// a job.xml, for which Allot sets no OMP_NUM_THREADS.
func (how starter) slot(t *trial, grant float64, command ...string) *testkit.Slot {
	who := signals
	switch how {
	case stockWrapper:
		who = stock
	case earlierAllot:
		who = earlier
	}
	s := who.slot(t, grant)
	s.Write("job.xml", fmt.Sprintf(`<job_desc><task>
<application>%s</application><command_line>%s</command_line><stdout_filename>out</stdout_filename>
</task></job_desc>
`, command[0], strings.Join(command[1:], " ")))
	// Allot's exit waits until the client has read its last status. The real client's second between
	// looks is nothing in a task of hours, but would be much of these.
	s.Poll = 2 * sampling
	switch how {
	case withOption:
		s.Args = append(s.Args, "--allot-limit-cpu-count")
	case byHand, noWrapper: // the client gives a native CPU app nice 19 and SCHED_IDLE
		s.Prelude, s.Program = "nice 19", "sh"
		s.Args = append([]string{"-c", `exec chrt --idle 0 "$@" >out`, "sh"}, command...)
	}
	shareSchedulingGroup(s)
	return s
}

// shareSchedulingGroup keeps a slot's task in the benchmark's own cpu cgroup. The testkit would give it
// a new one, but a client's tasks are all in one, and priorities count only between processes of one.
func shareSchedulingGroup(s *testkit.Slot) {
	if _, own, ok := cgroupfs.Own("cpu"); ok && unix.Access(own, unix.W_OK) == nil {
		s.Prelude += " write " + own + "/cgroup.procs 0"
	}
}

// turns gives a round's order. Every other round runs backwards, so that a steady drift favours nobody.
func turns(round int, all ...starter) []starter {
	order := slices.DeleteFunc(slices.Clone(all), func(how starter) bool { return !how.available() })
	if round%2 == 1 {
		slices.Reverse(order)
	}
	return order
}

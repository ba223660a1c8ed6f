package proc

import (
	"os"
	"syscall"
	"testing"
	"time"
)

func TestWhichPoliciesReadAStatus(t *testing.T) {
	now := time.Now()
	for _, c := range []struct {
		name     string
		change   func(*member)
		used     time.Duration
		cheapest policy
	}{
		{"has not run", func(m *member) { m.statusAt = now.Add(-time.Hour) }, 0, readAll},
		{"has run a little", func(*member) {}, time.Millisecond, readChanged},
		{"has run much", func(*member) {}, statusMaxCPU, readStale},
		{"was read long ago", func(m *member) { m.statusAt = now.Add(-statusMaxAge) }, 1, readStale},
		{"is young", func(m *member) { m.foundAt = now.Add(-200 * time.Millisecond) }, 1, readStale},
		{"waits for children", func(m *member) { m.childCPU = clockTick }, 1, readStale},
		{"has left its group", func(m *member) { m.group++ }, 1, readStale},
	} {
		m := &member{
			Identity: Identity{PID: os.Getpid()}, stat: stat{group: syscall.Getpgrp()},
			foundAt: now.Add(-time.Hour), statusAt: now.Add(-100 * time.Millisecond),
		}
		c.change(m)
		for p := readStale; p <= readAll; p++ {
			if got := m.needsStatus(p, c.used, now); got != (p >= c.cheapest) {
				t.Errorf("a process that %s: policy %d gives %v", c.name, p, got)
			}
		}
	}
}

func TestANewOwnerOfAPIDIsNotTakenForTheMember(t *testing.T) {
	self, _ := Identify(os.Getpid())
	m := &member{Identity: Identity{self.PID, self.Start - 1}, cpu: time.Hour, cpuAtStatus: time.Hour}
	if m.update(readStale, time.Now()) || m.cpu != time.Hour {
		t.Errorf("the member lives on, with %v of CPU time", m.cpu)
	}
}

package sandbox

import (
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

// cloneWithUserNamespace matches a call of clone that asks for one.
func cloneWithUserNamespace(answer uint32) rule {
	return callWithFlag(answer, unix.SYS_CLONE, unix.CLONE_NEWUSER)
}

func TestWhereCPUsCannotBeHiddenTheRestIsDoneAndSaid(t *testing.T) {
	testkit.Need(t, runtime.NumCPU() >= 2, "run the tests on two CPUs or more")
	const noView, noPin = "still count all its CPUs: sysconf", "all of them: sched_getaffinity"
	for name, c := range map[string]struct {
		sandbox denial
		gap     string
	}{
		"namespaces refused":           {filter(cloneWithUserNamespace(refuse)), noView},
		"namespaces fatal":             {filter(cloneWithUserNamespace(kill)), noView},
		"mounts refused, as on Ubuntu": {filter(calls(refuse, unix.SYS_MOUNT)), noView},
		"mounts fatal":                 {filter(calls(kill, unix.SYS_MOUNT)), noView},
		"only one's own affinity":      {filter(callWith(refuse, unix.SYS_SCHED_SETAFFINITY, 0, 1)), noPin},
		"affinity fatal":               {filter(calls(kill, unix.SYS_SCHED_SETAFFINITY)), noPin},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t, testkit.Signals)
			c.sandbox(s)
			s.Init.NCPUs, s.Init.NoPriorityChange = 1, true
			s.Write("count", `#!/bin/sh
nproc; getconf _NPROCESSORS_ONLN
/usr/bin/python3 -c 'import os; print(os.cpu_count(), os.sysconf("SC_NPROCESSORS_ONLN"))'`)
			s.Write("job.toml", "[[step]]\ncommand = ['./count']\nlimit_cpu_count = 'all'\nthread_variables = false\nstdout = 'counts'\n")
			s.expectEnd(s.Start(), 0, "done")
			s.expectLog(c.gap)
			counts := strings.Fields(s.Read("counts"))
			if (counts[0] == "1") == (c.gap == noPin) || (counts[1] == "1") == (c.gap == noView) || counts[2] != "1" || counts[3] != "1" {
				t.Errorf("nproc, getconf and Python count %v", counts)
			}
		})
	}
}

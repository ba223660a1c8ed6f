package main

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"time"

	"allot/internal/testkit"
)

// An entry is a vector environment that vector/contender.py can build, and its grant.
type entry struct {
	kind string
	cpus float64
}

func (e entry) String() string { return fmt.Sprintf("%s at %g", e.kind, e.cpus) }

// A workload is an environment of vector/workloads.py, and a policy of vector/policies.py.
// Its turns of a loop take 0.3 ms on this host.
type workload struct{ name, policy, turns string }

// A contender is a running entry, which rests between its turns.
type contender struct {
	channel   net.Conn
	answers   *bufio.Reader
	processes float64
}

type turn struct{ perSecond, perCPUSecond, pss float64 }

func (w workload) start(t *trial, e entry) *contender {
	s := subject(testkit.AsIs).slot(t, e.cpus)
	s.Init.HostMemory, s.Init.BusyRAM = count("/proc/meminfo", "MemTotal")*kibibyte, 90
	s.Env = []string{pythonPackage()}
	server, err := net.ListenUnix("unix", &net.UnixAddr{Name: s.Path("socket")})
	testkit.Check(t, err)
	defer server.Close()
	useTOML(t, s, "[[step]]\ncommand = ['"+strings.Join([]string{*pythonPath, pythonFile("contender.py"), "socket", e.kind, w.name, w.turns, w.policy}, "', '")+"']\n")
	task := s.Start()

	testkit.Check(t, server.SetDeadline(time.Now().Add(testkit.Patience)))
	channel, err := server.Accept()
	testkit.Check(t, err)
	stop := context.AfterFunc(t.ctx, func() { _ = channel.Close() })
	t.Cleanup(func() {
		stop()
		task.Abort() // as the slot has only a cpu cgroup of its own, Allot must remove the ones that it made
		task.Wait()
		_ = channel.Close()
	})
	c := &contender{channel: channel, answers: bufio.NewReader(channel)}
	_, err = fmt.Fscanln(c.answers, &c.processes)
	testkit.Check(t, err)
	return c
}

func (c *contender) begin(t *trial, seconds float64) {
	_, err := fmt.Fprintln(c.channel, seconds)
	testkit.Check(t, err)
}

func (c *contender) end(t *trial) (result turn) {
	_, err := fmt.Fscanln(c.answers, &result.perSecond, &result.perCPUSecond, &result.pss)
	testkit.Check(t, err)
	return result
}

func pythonFile(name string) string { return filepath.Join(testkit.Root(), "bench", "vector", name) }

func pythonPackage() string { return "PYTHONPATH=" + filepath.Join(testkit.Root(), "python") }

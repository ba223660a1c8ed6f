//go:build linux

package stock

import (
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"allot/internal/testkit"
)

// These tests hold the differences that docs/migration.md lists.

func TestListedDifferences(t *testing.T) {
	line := func(s string) string { return task("app", "<command_line>"+s+"</command_line>") }
	zip := func(pattern string) string {
		return task("app", "") + "<zip_output><zipfilename>o.zip</zipfilename><filename>" + pattern + "</filename></zip_output>"
	}
	// An outcome is the exit status, then the arguments of app if it ran.
	cases := []struct {
		name, body   string
		args         []string
		allot, stock string
	}{
		{"threads follow the grant", line("$NTHREADS"), nil, `0 ["2"]`, `0 ["1"]`},
		{"threads stay within the grant", line("$NTHREADS"), []string{"--nthreads", "8"}, `0 ["2"]`, `0 ["8"]`},
		{"empty argument", line(`"" a`), nil, `0 ["" "a"]`, `0 ["\" a"]`},
		{"CRLF", line("'a\r\nb'"), nil, `0 ["a\nb"]`, `0 ["a\r\nb"]`},
		{"space in a path", line("boinc_resolve(spaced)"), nil,
			`0 ["../../projects/example.test/a b"]`, `0 ["../../projects/example.test/a" "b"]`},
		{"macro in a logical name", line("boinc_resolve(in$NTHREADS)"), []string{"--nthreads", "1"},
			`0 ["in1"]`, `0 ["../../projects/example.test/one"]`},
		{"space in a passed argument", task("app", "<append_cmdline_args/>"), []string{"--passthrough_child", "a b", "boinc_resolve(in1)"},
			`0 ["a b" "../../projects/example.test/one"]`, `0 ["a" "b" "../../projects/example.test/one"]`},
		{"true", task("app", "<append_cmdline_args>true</append_cmdline_args>"), []string{"--passthrough_child", "a"}, `0 ["a"]`, `0 []`},
		{"--", task("app", "<append_cmdline_args/>"), []string{"--", "a"}, `0 ["a"]`, "206"},
		{"--memory_size_mb", task("app", ""), []string{"--memory_size_mb", "500"}, `0 []`, "206"},
		{"exec_dir", task("app", "<exec_dir>sub</exec_dir><command_line>boinc_resolve(in1)</command_line>"), nil,
			`0 ["ROOT/projects/example.test/one"]`, "195"},
		{"macros of a daemon", task("app", "<daemon/><command_line>$PWD</command_line>") + task("after", ""), nil,
			`0 ["ROOT/slots/0"]`, `0 ["$PWD"]`},
		{"no application", task("app", "") + task("", ""), nil, "1", "1 []"},
		{"open boinc_resolve", task("app", "") + line("boinc_resolve(a"), nil, "1", "1 []"},
		{"bad pattern", zip("wrapper|log</filename><filename>*.txt"), nil, "144", "0 []"},
		{"folder to zip", zip("^made$"), nil, "0 []", "1 []"},
	}
	var names []string
	for _, c := range cases {
		names = append(names, c.name)
	}
	together(t, names, func(t *testing.T, i int) {
		c := caseOf(cases[i].body, orders{"app": {Write: map[string]string{"log": "1", "made/file": "2"}}, "after": {After: []string{"app"}}})
		c.Args, c.CPUs, c.Slot["sub/file"] = cases[i].args, 2.5, "\n"
		c.link("spaced", "a b", "text")
		c.link("in1", "one", "text")
		wrappers(t, c, func(t *testing.T, s *slot) {
			got, want := strconv.Itoa(s.Start().Wait().Code), cases[i].stock
			for _, start := range s.starts("app") {
				got += strings.ReplaceAll(fmt.Sprintf(" %s", start.Args[1:]), s.root, "ROOT")
			}
			if s.isAllot() {
				want = cases[i].allot
			}
			if got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	})
}

func TestSetenvKeepsPathsAndAddsOnlyDefaultThreadVariables(t *testing.T) {
	t.Parallel()
	c := caseOf(task("app", "<setenv>MKL_NUM_THREADS=7</setenv>"), orders{"app": {}})
	c.CPUs = 2
	s := c.forAllot(t)
	s.Env = append(s.Env, "PATH=/bin", "LD_LIBRARY_PATH=/libs")
	s.expectExit(s.Start(), 0)
	env := s.awaitStart("app", 1).Env
	for variable, want := range map[string]bool{
		"PATH=/bin": true, "LD_LIBRARY_PATH=/libs": true, "MKL_NUM_THREADS=7": true, marker: false,
		"OPENBLAS_NUM_THREADS=2": true, "OMP_WAIT_POLICY=passive": runtime.NumCPU() > 2, "OMP_NUM_THREADS=2": false,
	} {
		if slices.Contains(env, strconv.Quote(variable)) != want {
			t.Errorf("%s should be there: %v; got %s", variable, want, env)
		}
	}
}

func TestZipOutputLeavesOutAllotsFiles(t *testing.T) {
	t.Parallel()
	s := caseOf(task("app", "")+"<zip_output><zipfilename>out.zip</zipfilename><filename>.*</filename></zip_output>",
		orders{"app": {Linger: true, Write: map[string]string{"result": "42"}}}).forAllot(t)
	running := s.Start()
	s.awaitStart("app", 1)
	running.Quit() // so that a report is there too
	s.expectExit(running, 0)
	if own, _ := filepath.Glob(s.Path("allot_*")); len(own) == 0 {
		t.Fatal("Allot has made no file to leave out")
	}
	s.release()
	s.expectExit(s.Start(), 0)
	got, err := unzipped(s.Path("out.zip"))
	delete(got, "initial_file_list") // the stock wrapper takes that too
	if !maps.Equal(got, map[string]string{"result": "42"}) {
		t.Errorf("the output is %q (%v)", got, err)
	}
}

func TestTimeLimitLeavesOutThrottledTime(t *testing.T) {
	t.Parallel()
	c := caseOf(task("app", "<time_limit>2</time_limit><priority>3</priority>"), orders{"app": {Spin: true}})
	c.CPUs = 0.25
	s := c.forAllot(t)
	began := time.Now()
	running := s.Start()
	pid := s.awaitStart("app", 1).PID
	// A busy machine leaves less to throttle, so see how long the app was stopped, and err low.
	const step = 10 * time.Millisecond
	var stopped time.Duration
	for p, alive := testkit.Inspect(pid); alive && stopped < 2*time.Second; p, alive = testkit.Inspect(pid) {
		if p.State == "T" {
			stopped += step
		}
		time.Sleep(step)
	}
	s.expectExit(running, 0)
	if took := time.Since(began); took < 2*time.Second+stopped*3/4 {
		t.Errorf("a task with a limit of 2 s was stopped for %v, and ended after %v", stopped, took)
	}
}

func TestTimeLimitLeavesOutSuspendedTimeAndSparesDaemons(t *testing.T) {
	t.Parallel()
	s := caseOf(task("daemon", "<daemon/>")+task("app", "<time_limit>4</time_limit>")+task("next", ""),
		orders{"daemon": {Linger: true}, "app": {Linger: true}, "next": {Linger: true}}).forAllot(t)
	began := time.Now() // the app's own note of its start may come late
	running := s.Start()
	app, daemon := s.awaitStart("app", 1), s.awaitStart("daemon", 1)
	running.Suspend()
	awaitState(t, app.PID, true)
	awaitState(t, daemon.PID, true) // with no <multi_process/>
	const pause = 3 * time.Second
	time.Sleep(pause)
	running.Resume()
	if took := s.awaitStart("next", 1).At.Sub(began); took < pause+3*time.Second {
		t.Errorf("a task with a limit of 4 s and a pause of %v was ended after %v", pause, took)
	}
	if _, alive := testkit.Inspect(daemon.PID); !alive {
		t.Error("the limit ended the daemon too")
	}
}

func TestTimeLimitSurvivesRestarts(t *testing.T) {
	t.Parallel()
	s := caseOf(task("app", "<time_limit>4</time_limit>"), orders{"app": {Linger: true}}).forAllot(t)
	// No launch is as long as the limit, so only their sum can reach it.
	// Four or five do, unless a quit comes just as the limit does: that step gets its last minute again.
	for launch := 1; !s.Exists("boinc_finish_called"); launch++ {
		if launch > 20 {
			t.Fatal("twenty launches of a second or more did not reach a limit of 4 s")
		}
		running := s.Start()
		testkit.WaitFor(t, "the app to start", func() bool { return len(s.starts("app")) >= launch || running.Exited() })
		time.Sleep(time.Second)
		running.Quit()
		s.expectExit(running, 0)
	}
}

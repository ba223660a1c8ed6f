package rehearsal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"allot/internal/boinc"
	"allot/internal/filewatch"
	"allot/internal/proc"
	"allot/internal/report"
	"allot/internal/state"
)

// client stands in for BOINC's: it starts Allot in the slot, which must be the current folder, and talks to it.
type client struct {
	options  Options
	scratch  *scratch
	env      []string
	channels *boinc.Counterpart
	tree     *proc.Tree

	watch *filewatch.Watch
	exit  *proc.Exit // nil while Allot runs
}

const logFile = "stderr.txt"

// start begins a run. unwatched says why judge will see no file, if it will not.
func (c *client) start(cpus float64, saved state.State, judge filewatch.Judge) (unwatched, err error) {
	c.channels.Reset()
	_ = os.Remove(report.File)
	if err := os.WriteFile(boinc.InitDataFile, []byte(c.initData(cpus, saved)), 0o644); err != nil {
		return nil, err
	}
	log, errLog := os.OpenFile(logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	nothing, errNull := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	defer log.Close()
	defer nothing.Close()
	if err := cmp.Or(errLog, errNull); err != nil {
		return nil, err
	}
	if user := c.scratch.user; user != 0 {
		_ = log.Chown(user, user)
		_ = os.Chown(boinc.InitDataFile, user, user)
	}
	spec := proc.Spec{Path: c.scratch.allot, Args: c.command(), Env: c.env, Dir: c.scratch.slot, Stdin: nothing, Stdout: nothing, Stderr: log}
	if spec, c.watch, err = filewatch.Prepare(spec, c.scratch.user); err != nil {
		return nil, err
	}
	if _, err := c.tree.Start(spec, proc.Birthplace{}); err != nil {
		return nil, err
	}
	c.exit = nil
	return c.watch.Begin(judge), nil
}

func (c *client) command() []string {
	args := slices.Concat([]string{c.scratch.allot, "--allot-no-learn"}, allotFlags)
	if c.options.Sandbox {
		args = append(args, "--allot-sandbox")
	}
	for _, name := range slices.Sorted(maps.Keys(c.options.Set)) {
		args = append(args, "--allot-set", name+"="+c.options.Set[name])
	}
	if len(c.options.Args) > 0 {
		args = slices.Concat(args, []string{"--passthrough_child"}, c.options.Args)
	}
	return append(args, c.options.deviceFlags()...)
}

// initData has the client's default checkpoint period, so that a program saves as seldom as it would for a volunteer.
func (c *client) initData(cpus float64, saved state.State) string {
	var text strings.Builder
	tag := func(name string, value any) { fmt.Fprintf(&text, "<%s>%v</%[1]s>\n", name, value) } // the client escapes no path either
	w := c.options.Workunit
	text.WriteString("<app_init_data>\n" + c.channels.Address())
	tag("app_name", "rehearsal")
	tag("app_version", 100)
	tag("wu_name", "rehearsal")
	tag("result_name", taskName)
	tag("project_dir", c.scratch.project)
	tag("boinc_dir", c.scratch.root)
	tag("client_pid", os.Getpid())
	tag("ncpus", cpus)
	tag("wu_cpu_time", fmt.Sprintf("%f", saved.CheckpointCPU))
	tag("checkpoint_period", 60)
	tag("rsc_fpops_est", w.FpopsEstimate)
	tag("rsc_fpops_bound", w.FpopsBound)
	tag("rsc_memory_bound", w.MemoryBound)
	tag("rsc_disk_bound", w.DiskBound)
	tag("no_priority_change", 1) // at the lowest priority, any other work at the desk would stall the task
	c.options.describeCards(tag)
	return text.String() + "</app_init_data>\n"
}

// reap reports whether Allot has exited.
func (c *client) reap() bool {
	for _, exit := range c.tree.Reap() {
		c.exit = &exit
	}
	return c.exit != nil
}

// programs lists the task's processes, without Allot's own.
func (c *client) programs() []proc.Info {
	c.tree.Count(proc.Everyone)
	return slices.DeleteFunc(c.tree.List(), func(p proc.Info) bool { return p.Name == filepath.Base(c.scratch.allot) })
}

func (c *client) programsCPU() (total time.Duration) {
	for _, p := range c.programs() {
		total += p.CPU
	}
	return total
}

// longestWait is the most time that a program's main thread has spent in line for a CPU.
func (c *client) longestWait() (longest time.Duration) {
	programs := c.programs()
	for _, thread := range c.tree.Threads() {
		if slices.ContainsFunc(programs, func(p proc.Info) bool { return p.PID == thread.ID }) {
			longest = max(longest, thread.Waited)
		}
	}
	return longest
}

// endRun kills whatever is left of a run.
func (c *client) endRun() {
	c.tree.KillAll(10*time.Second, func() {})
	if c.watch != nil {
		c.watch.Close()
		c.watch = nil
	}
}

// lastReport returns a zero report if the run has left none.
func lastReport() (r report.Report) {
	text, _ := os.ReadFile(report.File)
	_ = json.Unmarshal(text, &r)
	return r
}

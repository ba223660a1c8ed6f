package realclient

import (
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"allot/internal/testkit"
)

// patience bounds every wait. It is long because an emulated guest, or a busy host, is slow.
const patience = 3 * time.Minute

// Client is a running BOINC client, attached to a project of its own.
type Client struct {
	Dir     string // the data directory
	Project *Project

	t                      testing.TB
	service                Service
	server                 *http.Server
	rpcNetwork, rpcAddress string
}

// Service starts and stops a client. Each returns once it has done so.
type Service interface {
	Start() error
	Stop() error
	Log() string
}

// StartService sets up a client that something else runs, such as systemd, with dir as its data
// directory. It refuses a host that has any network but loopback.
func StartService(t testing.TB, service Service, dir string, uid, gid int, setup Setup, tasks ...Task) *Client {
	t.Helper()
	interfaces, err := net.Interfaces()
	if err != nil || len(interfaces) != 1 {
		t.Fatalf("cannot run a client here: want only loopback, have %v (%v)", interfaces, err)
	}
	listener, err := net.Listen("tcp", address)
	testkit.Check(t, err)
	c := newClient(t, dir, "tcp", "127.0.0.1:31416")
	c.serve(listener)
	c.begin(service, uid, gid, setup, tasks)
	return c
}

func newClient(t testing.TB, dir, rpcNetwork, rpcAddress string) *Client {
	project := newProject(t)
	server := &http.Server{Handler: project.handler()}
	t.Cleanup(func() { server.Close() })
	return &Client{Dir: dir, Project: project, t: t, server: server, rpcNetwork: rpcNetwork, rpcAddress: rpcAddress}
}

func (c *Client) serve(listener net.Listener) {
	go func() { _ = c.server.Serve(listener) }() // ends when the server is closed
}

func (c *Client) begin(service Service, uid, gid int, setup Setup, tasks []Task) {
	c.t.Helper()
	c.service = service
	testkit.Check(c.t, setup.install(c.Dir))
	testkit.Check(c.t, filepath.WalkDir(c.Dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, uid, gid)
	}))
	c.t.Cleanup(c.finish)
	c.Start()
	c.Send(tasks...)
}

// Start starts the client again after Stop.
func (c *Client) Start() {
	c.t.Helper()
	testkit.Check(c.t, c.service.Start())
	c.WaitUntilUp()
}

// WaitUntilUp returns once the client answers.
func (c *Client) WaitUntilUp() {
	c.t.Helper()
	c.WaitFor("the client to answer", func() bool { return c.call("<get_cc_status/>", nil) == nil })
}

// Stop lets the client shut down in good order, and fails the test if a task outlives it.
func (c *Client) Stop() {
	c.t.Helper()
	if err := c.service.Stop(); err != nil {
		c.t.Errorf("cannot stop the client: %v", err)
	}
	if eventually(patience, func() bool { return len(c.Processes()) == 0 }) {
		return
	}
	for _, p := range c.Processes() {
		command, _ := p.Cmdline()
		c.t.Errorf("process %d outlived the client: %s", p.Pid, command)
		testkit.Process{PID: int(p.Pid)}.Kill()
	}
}

func (c *Client) finish() {
	c.Stop()
	if !c.t.Failed() {
		return
	}
	c.t.Logf("the client's log:\n%s", c.service.Log())
	logs, _ := filepath.Glob(filepath.Join(c.Dir, "slots", "*", "stderr.txt"))
	for _, path := range logs {
		text, _ := os.ReadFile(path)
		c.t.Logf("%s:\n%s", path, text)
	}
	c.Project.mu.Lock()
	defer c.Project.mu.Unlock()
	for name, result := range c.Project.results {
		c.t.Logf("result %s, exit status %d:%s", name, result.ExitStatus, result.Outcome)
	}
}

// Send has the project hand tasks to the client.
func (c *Client) Send(tasks ...Task) {
	c.t.Helper()
	for _, task := range tasks {
		testkit.Check(c.t, c.Project.add(task))
	}
	c.Update()
}

// WaitFor fails the test unless the condition comes true.
func (c *Client) WaitFor(what string, condition func() bool) {
	c.t.Helper()
	if !eventually(patience, condition) {
		c.t.Fatalf("waited %v for %s", patience, what)
	}
}

// WaitWhileRunning is WaitFor for a condition that must come true before a task ends. It returns
// the status that met it.
func (c *Client) WaitWhileRunning(task, what string, condition func(Status) bool) (status Status) {
	c.t.Helper()
	c.WaitFor(what, func() bool {
		status = c.Status(task)
		if _, reported := c.Project.Result(task); reported || status.ReadyToReport != nil {
			c.t.Fatalf("task %s ended during the wait for %s:%s", task, what, c.WaitForResult(task).Outcome)
		}
		return condition(status)
	})
	return status
}

// WaitForResult returns a task's result, good or bad, once the project has it. It waits for as long
// as the task makes progress.
func (c *Client) WaitForResult(task string) (result Result) {
	c.t.Helper()
	for reached, reported := 0.0, false; !reported; {
		c.WaitFor("the result of "+task, func() bool {
			status := c.Status(task)
			if result, reported = c.Project.Result(task); !reported && status.ReadyToReport != nil {
				c.Update() // after a failed task the client would back off for minutes
			}
			const step = 0.05
			if status.FractionDone < reached+step {
				return reported
			}
			reached = status.FractionDone
			return true
		})
	}
	return result
}

func eventually(limit time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(limit); !condition(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// ProjectDir is where the client keeps the project's files, app_config.xml among them.
func (c *Client) ProjectDir() string { return filepath.Join(c.Dir, "projects", projectName) }

// AccountFile holds the volunteer's key for the project.
func (c *Client) AccountFile() string { return filepath.Join(c.Dir, accountName) }

// SetAppConfig writes the project's app_config.xml, and has the client read it.
func (c *Client) SetAppConfig(text string) {
	c.t.Helper()
	testkit.Check(c.t, os.WriteFile(filepath.Join(c.ProjectDir(), "app_config.xml"), []byte(text), 0o644))
	c.Call("<read_cc_config/>", nil)
}

// SlotFile is the path of a file in a started task's slot.
func (c *Client) SlotFile(status Status, name string) string {
	return filepath.Join(c.Dir, "slots", strconv.Itoa(status.Slot), name)
}

// WriteSlotFile puts a file in a started task's slot, such as one that the task waits for.
func (c *Client) WriteSlotFile(status Status, name, text string) {
	c.t.Helper()
	testkit.Check(c.t, os.WriteFile(c.SlotFile(status, name), []byte(text), 0o644))
}

// WaitForEmptySlot fails the test unless the client deletes all that a finished task has left in its slot.
func (c *Client) WaitForEmptySlot(status Status) {
	c.t.Helper()
	var left []string
	if !eventually(patience, func() bool {
		left, _ = filepath.Glob(c.SlotFile(status, "*"))
		return len(left) == 0
	}) {
		c.t.Errorf("the client did not delete %q", left)
	}
}

// Processes returns every process that works in a slot. It asks the kernel, and not the client or
// the wrapper.
func (c *Client) Processes() (found []*process.Process) {
	c.t.Helper()
	pids, err := process.Pids()
	testkit.Check(c.t, err)
	for _, pid := range pids {
		p := &process.Process{Pid: pid}
		if dir, _ := p.Cwd(); strings.HasPrefix(dir, filepath.Join(c.Dir, "slots")) {
			found = append(found, p)
		}
	}
	return found
}

// CPUSeconds is the CPU time that Processes, and the children that they reaped, have used so far.
func (c *Client) CPUSeconds() (seconds float64) {
	c.t.Helper()
	const ticksPerSecond = 100 // USER_HZ
	for _, p := range c.Processes() {
		stat, err := os.ReadFile("/proc/" + strconv.Itoa(int(p.Pid)) + "/stat")
		if err != nil {
			continue // it has just ended
		}
		afterName := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		for _, text := range afterName[11:15] { // utime, stime, cutime, cstime
			ticks, err := strconv.ParseFloat(text, 64)
			testkit.Check(c.t, err)
			seconds += ticks / ticksPerSecond
		}
	}
	return seconds
}

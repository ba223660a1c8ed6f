package realclient

import (
	"bufio"
	"crypto/md5"
	"errors"
	"fmt"
	"math"
	"net"
	"strings"
	"time"
)

// Status is a task as the client shows it to the volunteer.
type Status struct {
	Name           string    `xml:"name"`
	Slot           int       `xml:"active_task>slot"`
	PID            int       `xml:"active_task>pid"` // 0 before the first start
	FractionDone   float64   `xml:"active_task>fraction_done"`
	ElapsedSeconds float64   `xml:"active_task>elapsed_time"`
	CPUSeconds     float64   `xml:"active_task>current_cpu_time"`
	ReadyToReport  *struct{} `xml:"ready_to_report"` // nil until the task has ended and its uploads are done

	estimatedSeconds float64
}

// The estimate of a Task, in operations, and the speed of one CPU.
const taskOperations, appFlops = 1e11, 1e9

// Reported is the progress that came from the app. A client that has had none for a minute makes some up.
func (s Status) Reported() float64 {
	if madeUp := 1 - math.Exp(-s.ElapsedSeconds/s.estimatedSeconds); math.Abs(s.FractionDone-madeUp) < 1e-5 {
		return 0
	}
	return s.FractionDone
}

// Status returns the zero Status for a task that the client does not have.
func (c *Client) Status(task string) Status {
	c.t.Helper()
	var reply struct {
		Tasks []Status `xml:"results>result"`
	}
	c.Call("<get_results/>", &reply)
	for _, status := range reply.Tasks {
		if status.Name == task {
			status.estimatedSeconds = c.Project.estimatedSeconds(task)
			return status
		}
	}
	return Status{}
}

// Suspend is the volunteer's button for one task. The client makes a GPU task quit.
func (c *Client) Suspend(task string) { c.t.Helper(); c.operate("suspend_result", task) }

// Resume undoes Suspend.
func (c *Client) Resume(task string) { c.t.Helper(); c.operate("resume_result", task) }

// Abort ends a task for good.
func (c *Client) Abort(task string) { c.t.Helper(); c.operate("abort_result", task) }

func (c *Client) operate(operation, task string) {
	c.t.Helper()
	c.Call(element(operation, field("project_url", projectURL), field("name", task)), nil)
}

// Update makes the client contact the project now, and not when its back-off ends.
func (c *Client) Update() {
	c.t.Helper()
	c.Call(element("project_update", field("project_url", projectURL)), nil)
}

// EventLog returns the client's messages since it last started, one a line.
func (c *Client) EventLog() string {
	c.t.Helper()
	var reply struct {
		Lines []string `xml:"msgs>msg>body"`
	}
	c.Call("<get_messages/>", &reply)
	for i, line := range reply.Lines {
		reply.Lines[i] = strings.TrimSpace(line)
	}
	return strings.Join(reply.Lines, "\n")
}

// Notices returns the text of what the client asks the volunteer to read.
func (c *Client) Notices() []string {
	c.t.Helper()
	var reply struct {
		Texts []string `xml:"notices>notice>description"`
	}
	c.Call("<get_notices/>", &reply)
	return reply.Texts
}

// Call makes any GUI RPC, and decodes its answer into reply unless that is nil.
func (c *Client) Call(request string, reply any) {
	c.t.Helper()
	if err := c.call(request, reply); err != nil {
		c.t.Fatalf("cannot ask the client for %s: %v", request, err)
	}
}

// call connects anew each time, so that a restart of the client needs no care.
func (c *Client) call(request string, reply any) error {
	conn, err := net.Dial(c.rpcNetwork, c.rpcAddress)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	var challenge struct {
		Nonce string `xml:"nonce"`
	}
	if err := exchange(conn, "<auth1/>", &challenge); err != nil {
		return err
	}
	proof := fmt.Sprintf("%x", md5.Sum([]byte(challenge.Nonce+rpcPassword)))
	if err := exchange(conn, element("auth2", field("nonce_hash", proof)), nil); err != nil {
		return err
	}
	return exchange(conn, request, reply)
}

func exchange(conn net.Conn, request string, reply any) error {
	const end = '\003'
	if _, err := fmt.Fprintf(conn, "%s%c", element("boinc_gui_rpc_request", request), end); err != nil {
		return err
	}
	text, err := bufio.NewReader(conn).ReadBytes(end)
	if err != nil {
		return err
	}
	var refusal struct {
		Error        string    `xml:"error"`
		Unauthorized *struct{} `xml:"unauthorized"`
	}
	switch err := decode(text, &refusal); {
	case err != nil:
		return err
	case refusal.Error != "" || refusal.Unauthorized != nil:
		return errors.New(string(text))
	case reply == nil:
		return nil
	}
	return decode(text, reply)
}

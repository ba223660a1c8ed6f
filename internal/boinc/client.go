package boinc

import (
	"fmt"
	"strings"
	"time"

	"allot/internal/proc"
)

// Request is something that the client wants of the task.
type Request int

// The requests. Died is the client's end, which it does not announce.
const (
	None Request = iota
	Suspend
	Resume
	Quit
	Abort
	Reread
	Died
)

var requestTags = []struct {
	tag     string
	request Request
}{{"<suspend/>", Suspend}, {"<resume/>", Resume}, {"<reread_app_info/>", Reread}, {"<quit/>", Quit}, {"<abort/>", Abort}}

// Status is what the client is told about once a second.
type Status struct {
	CPU, CheckpointCPU float64 // seconds, earlier runs included
	Fraction           float64
	Memory             uint64 // read by clients from 8.2 on
	Fpops              float64
}

const (
	probeEvery = time.Second
	// Counted in probes and not in time, so that a host that slept does not take its client for dead.
	probesWithNoHeartbeat = 30
	// The client reads once a second.
	readsWithin = 1300 * time.Millisecond
)

// Client is the connection to the client that started the task.
type Client struct {
	segment
	pid     int
	process proc.Identity // zero if /proc hides the client from us
	dead    bool

	probedAt     time.Time
	silentProbes int

	networkSuspended bool
	outbox           outbox
	sporadic         *sporadic
}

// Attach connects to the client's shared memory.
func Attach(data InitData) (*Client, error) {
	segment, err := mapSegment(data)
	if err != nil {
		return nil, fmt.Errorf("cannot attach to the client's shared memory: %w", err)
	}
	c := &Client{segment: segment, pid: data.ClientPID, probedAt: time.Now(), outbox: newOutbox()}
	if id, ok := proc.Identify(c.pid); ok {
		c.process = id
	}
	return c, nil
}

// Poll returns what the client has asked for since the last call, and sends what is waiting.
func (c *Client) Poll() (requests []Request) {
	if c.dead { // the segment may be a new client's by now, and meant for a new run
		return nil
	}
	if message, ok := c.channel(heartbeatChannel).receive(); ok {
		c.silentProbes, c.networkSuspended = 0, strings.Contains(message, "<network_suspended/>")
		c.sporadic.relayToApp(message)
	}
	if time.Since(c.probedAt) >= probeEvery {
		c.probedAt = time.Now()
		if c.dead = !c.alive(); c.dead {
			return []Request{Died}
		}
	}
	c.channel(downChannel).receive() // the app finds trickle_down_* and boinc_ufs_* files by itself
	c.outbox.flush(c.channel(trickleChannel), c.channel(graphicsChannel))
	message, _ := c.channel(controlChannel).receive()
	for _, known := range requestTags {
		if strings.Contains(message, known.tag) {
			requests = append(requests, known.request)
		}
	}
	return requests
}

func (c *Client) alive() bool {
	switch {
	case c.process.PID != 0:
		return c.process.Alive()
	case c.pid != 0:
		return proc.Exists(c.pid)
	}
	c.silentProbes++
	return c.silentProbes <= probesWithNoHeartbeat
}

// Detach leaves the channels alone from now on. The client may have started a new run on them.
func (c *Client) Detach() { c.dead = true }

// Ready reports whether the client has read the last status.
func (c *Client) Ready() bool { return !c.dead && !c.channel(statusChannel).full() }

// Report sends a status, if the client is ready for one.
func (c *Client) Report(status Status) {
	if !c.dead {
		c.channel(statusChannel).send(c.format(status))
	}
}

// ReportLast leaves the status that the client reads after we exit, and what else is waiting. With
// confirm it waits until that is read: a checkpoint seen only after the exit saves the CPU time alone.
func (c *Client) ReportLast(status Status, confirm bool) {
	if c.dead {
		return
	}
	c.drain()
	if waitUntil(readsWithin, c.Ready) {
		c.Report(status)
	} else { // a client this late is not in the middle of a read
		c.channel(statusChannel).overwrite(c.format(status))
		return
	}
	if confirm {
		waitUntil(readsWithin, c.Ready)
	}
}

// drain hands over what waits for as long as the client keeps taking it. That is about one trickle in
// two seconds, and what is left in the slot of a finished task is lost.
func (c *Client) drain() {
	flush := func() bool { return c.outbox.flush(c.channel(trickleChannel), c.channel(graphicsChannel)) }
	for {
		waiting := len(c.outbox.trickles)
		if waitUntil(3*readsWithin, flush) || len(c.outbox.trickles) == waiting {
			return
		}
	}
}

func waitUntil(patience time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return condition() // Allot may have been kept from running since the last check
		}
	}
	return true
}

// Times have six decimals, as the client writes wu_cpu_time: any other digit would be a checkpoint.
func (c *Client) format(s Status) string {
	return fmt.Sprintf("<current_cpu_time>%f</current_cpu_time>\n<checkpoint_cpu_time>%f</checkpoint_cpu_time>\n"+
		"<fraction_done>%e</fraction_done>\n<wss>%d</wss>\n<fpops_cumulative>%.9e</fpops_cumulative>\n%s",
		s.CPU, s.CheckpointCPU, s.Fraction, s.Memory, s.Fpops, c.sporadic.fromApp())
}

// NetworkSuspended reports whether the volunteer has turned the network off.
func (c *Client) NetworkSuspended() bool { return c.networkSuspended }

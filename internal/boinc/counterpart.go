package boinc

import (
	"fmt"
	"os"
	"strings"
)

// Counterpart is the client's end of the shared memory, for a rehearsal. It is made in the current folder.
type Counterpart struct {
	segment
	name string
}

// NewCounterpart makes the shared memory. It lasts as long as this process.
func NewCounterpart() (*Counterpart, error) {
	c := &Counterpart{name: fmt.Sprint("allot_", os.Getpid())}
	var err error
	if c.segment, err = makeSegment(c.name); err != nil {
		return nil, fmt.Errorf("cannot make the task's shared memory: %w", err)
	}
	return c, nil
}

// Address returns the lines of init_data.xml by which a task finds the shared memory.
func (c *Counterpart) Address() string {
	return "<shm_key>-1</shm_key>\n<comm_obj_name>" + c.name + "</comm_obj_name>\n"
}

// Reset clears the shared memory. Call it before each start of the task.
func (c *Counterpart) Reset() { clear(c.segment) }

// Ask sends a request, and reports whether the channel had room for it.
func (c *Counterpart) Ask(request Request) bool {
	for _, known := range requestTags {
		if known.request == request {
			return c.channel(controlChannel).send(known.tag)
		}
	}
	return false
}

// Poll keeps the task's other channels flowing, and returns its status if there is a new one. Trickles are dropped.
func (c *Counterpart) Poll() (status Status, isNew bool) {
	c.channel(heartbeatChannel).send("<heartbeat/>")
	c.channel(graphicsChannel).receive()
	if message, _ := c.channel(trickleChannel).receive(); strings.Contains(message, "<have_new_trickle_up/>") {
		_ = os.Remove("trickle_up.xml")
	}
	message, isNew := c.channel(statusChannel).receive()
	values, _ := elements(message)
	return Status{
		CPU: values.amount("current_cpu_time"), CheckpointCPU: values.amount("checkpoint_cpu_time"),
		Fraction: values.amount("fraction_done"), Memory: uint64(values.amount("wss")),
	}, isNew
}

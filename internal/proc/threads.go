package proc

import "time"

// Thread is what the system's scheduler says of one thread of the task.
type Thread struct {
	ID       int
	Family   Family // of its process
	Runnable bool   // it is on a CPU, or waits for one
	// Ran and Waited are its totals on a CPU and in line for one. A wait is added only when it ends.
	// Both are 0 on a system that does not record waits.
	Ran, Waited time.Duration
}

// PinnedThread is a thread that may run on only some CPUs.
type PinnedThread struct {
	Thread
	PID  int
	CPUs []int
}

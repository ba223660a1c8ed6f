package proc

import (
	"strconv"
	"strings"
	"time"
)

// Threads reads the threads of the processes that the last walk found. It costs two files for each.
func (t *Tree) Threads() (threads []Thread) {
	for _, m := range t.members {
		if m.gone {
			continue
		}
		for _, tid := range numberedEntries(procPath(m.PID, "task")) {
			if thread, exists := readThread(m.PID, tid); exists {
				thread.Family = m.family
				threads = append(threads, thread)
			}
		}
	}
	return threads
}

func readThread(pid, tid int) (thread Thread, exists bool) {
	dir := procPath(pid, "task/"+strconv.Itoa(tid))
	s, err := readStatFile(dir + "/stat")
	thread = Thread{ID: tid, Runnable: s.state == 'R'}
	var buffer [128]byte
	data, _ := rawReadFile(dir+"/schedstat", buffer[:]) // some kernels are built without it
	if times := numbers(strings.Fields(string(data))); len(times) >= 2 {
		thread.Ran, thread.Waited = time.Duration(times[0]), time.Duration(times[1])
	}
	return thread, err == nil
}

package proc

import (
	"errors"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Each function here takes the usual way, or a slower one on a host that denies it.

// cpuClock reads the CPU time of all of a process's threads. Pid 0 is this process.
func cpuClock(pid int) (time.Duration, error) {
	cpu, err := rawCPUClock(pid)
	if err != nil && HostAccess().Clocks != nil {
		return cpuFromStatus(pid)
	}
	return cpu, err
}

// cpuFromStatus is exact only to a clockTick.
func cpuFromStatus(pid int) (time.Duration, error) {
	path := procPath(pid, "stat")
	if pid == 0 {
		path = "/proc/self/stat"
	}
	var buffer [1024]byte
	data, err := rawReadFile(path, buffer[:])
	if err != nil {
		return 0, err
	}
	const userTime, systemTime = 14 - 3, 15 - 3 // proc(5) numbers the field after the name 3
	line := string(data)
	fields := strings.Fields(line[strings.LastIndexByte(line, ')')+1:])
	if len(fields) <= systemTime {
		return 0, errors.New("cannot read a process's status: it is cut short")
	}
	user, _ := strconv.Atoi(fields[userTime])
	system, _ := strconv.Atoi(fields[systemTime])
	return time.Duration(user+system) * clockTick, nil
}

// rawSignalGroup signals a process group of the task.
func rawSignalGroup(group int, sig syscall.Signal) {
	if rawKill(-group, sig) != syscall.EPERM || HostAccess().GroupSignals == nil || !procIsOurs() {
		return
	}
	for pid, s := range descendants.take() {
		if s.group == group {
			Identity{pid, s.start}.signal(sig)
		}
	}
}

// lastPID returns the pid that the kernel gave out last, or 0 if the host does not tell the truth about it.
func lastPID() int {
	if HostAccess().LastPID != nil {
		return 0
	}
	return readLastPID()
}

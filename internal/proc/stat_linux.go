package proc

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// clockTick is USER_HZ, which is 100 on every architecture that Go supports.
const clockTick = 10 * time.Millisecond

// stat holds the fields of /proc/PID/stat that we use.
type stat struct {
	name                           string
	state                          byte
	parent, group                  int
	stopSignal                     syscall.Signal // what has stopped it, if its state is T and the kernel says
	childCPU                       time.Duration  // of the children that it has waited for
	threads                        int
	thread                         int // a live thread, whose files in /proc show the process's memory
	start                          uint64
	mapped, resident, faults       uint64
	ignoresSIGCHLD, handlesSIGTERM bool
	caught                         uint64 // a bit for each signal that it has a handler for, or has blocked in order to wait for it
}

func (s stat) catches(sig syscall.Signal) bool { return s.caught&(1<<(sig-1)) != 0 }

// readInto reads a /proc file without the poller registration and fstat of os.ReadFile, which
// would cost more than the read.
func readInto(buffer []byte, path string) ([]byte, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(fd) }()
	for data := buffer[:0]; ; {
		if len(data) == cap(data) {
			data = append(data, 0)[:len(data)]
		}
		n, err := unix.Read(fd, data[len(data):cap(data)])
		if n <= 0 {
			return data, err
		}
		data = data[:len(data)+n]
	}
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func readStat(pid int) (stat, error) {
	s, err := readStatFile(procPath(pid, "stat"))
	if s.thread = pid; s.state != 'Z' || s.threads <= 1 {
		return s, err
	}
	// Once the first thread has exited, only the others show the process's memory.
	for _, tid := range numberedEntries(procPath(pid, "task")) {
		if other, _ := readStatFile(procPath(pid, "task/"+strconv.Itoa(tid)+"/stat")); other.mapped > 0 {
			s.thread, s.mapped, s.resident = tid, other.mapped, other.resident
			break
		}
	}
	return s, nil
}

const statSize = 1024 // 52 numbers and a name

func readStatFile(path string) (stat, error) {
	var buffer [statSize]byte
	data, err := rawReadFile(path, buffer[:])
	if err != nil {
		return stat{}, err
	}
	return parseStat(string(data))
}

func parseStat(line string) (stat, error) {
	// The name may hold spaces and parentheses, so only the last ")" ends it.
	open, end := strings.IndexByte(line, '('), strings.LastIndexByte(line, ')')
	var fields [32]string
	rest := strings.TrimLeft(line[end+1:], " ")
	for i := range fields {
		fields[i], rest, _ = strings.Cut(rest, " ")
	}
	if open < 0 || end < open || fields[0] == "" || fields[len(fields)-1] == "" {
		return stat{}, errors.New("cannot read a process's status: it is cut short")
	}
	field := func(number int) uint64 { // numbered as in proc(5)
		value, _ := strconv.ParseUint(fields[number-3], 10, 64)
		return value
	}
	var stopSignal int
	if fields[0] == "T" {
		stopSignal, _ = strconv.Atoi(strings.TrimSpace(rest[strings.LastIndexByte(rest, ' ')+1:])) // field 52
	}
	return stat{
		stopSignal:     syscall.Signal(stopSignal),
		name:           line[open+1 : end],
		state:          fields[0][0],
		parent:         int(field(4)),
		group:          int(field(5)),
		childCPU:       time.Duration(field(16)+field(17)) * clockTick,
		threads:        int(field(20)),
		faults:         field(10),
		start:          field(22),
		mapped:         field(23),
		resident:       field(24) * uint64(os.Getpagesize()),
		ignoresSIGCHLD: field(33)&(1<<(syscall.SIGCHLD-1)) != 0,
		caught:         field(32) | field(34),
		handlesSIGTERM: (field(32)|field(33)|field(34))&(1<<(syscall.SIGTERM-1)) != 0, // blocked, ignored, caught
	}, nil
}

// Identify returns the identity of a live process.
func Identify(pid int) (Identity, bool) {
	s, err := readStat(pid)
	// A process whose first thread has exited shows as a zombie while its other threads run.
	return Identity{pid, s.start}, err == nil && (s.state != 'Z' || s.threads > 1)
}

// Alive reports whether the process still runs. A later one with the same pid does not count.
func (id Identity) Alive() bool {
	now, ok := Identify(id.PID)
	return ok && now == id
}

// WatchStops returns a function that reports whether a signal has stopped the process. It keeps the
// status file open for good, since finding that in /proc costs as much as reading it.
func WatchStops(pid int) (stopped func() bool) {
	fd, _ := unix.Open(procPath(pid, "stat"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return func() bool {
		var buffer [statSize]byte
		s, err := parseStat(string(rawReread(fd, buffer[:])))
		return err == nil && s.state == 'T'
	}
}

// Exists reports whether some process has this pid. It works even where /proc hides other users' processes.
func Exists(pid int) bool { return !errors.Is(unix.Kill(pid, 0), unix.ESRCH) }

// signal never reaches a later process with the same pid. findProcess opens a pidfd before the start
// time is checked, and the signal goes through that. Kernels before 5.3 have none, which leaves a gap of microseconds.
func (id Identity) signal(sig syscall.Signal) {
	process, err := findProcess(id.PID)
	if err != nil {
		return
	}
	defer func() { _ = process.Release() }()
	if s, err := readStat(id.PID); err == nil && s.start == id.Start {
		_ = process.Signal(sig) // it may have exited, or be a setuid program
	}
}

// SignalName returns a name such as SIGSEGV.
func SignalName(sig syscall.Signal) string {
	if name := unix.SignalName(sig); name != "" {
		return name
	}
	return fmt.Sprintf("signal %d", sig)
}

func codeName(code int) string { return strconv.Itoa(code) }

// Activity says in words what a process is doing now.
func (id Identity) Activity() string {
	s, err := readStat(id.PID)
	if err != nil || s.start != id.Start {
		return "gone"
	}
	words := map[byte]string{
		'R': "running", 'S': "sleeping", 'D': "waiting for a disk or a device",
		'T': "stopped", 't': "stopped by a debugger", 'Z': "exited",
	}[s.state]
	if place, _ := readInto(nil, procPath(id.PID, "wchan")); len(place) > 1 && s.state != 'R' {
		words += " in " + string(place)
	}
	return words
}

// markOf returns the value of MarkVariable that a process was started with.
func markOf(pid int) string {
	environment, _ := readInto(make([]byte, 8192), procPath(pid, "environ"))
	for entry := range bytes.SplitSeq(environment, []byte{0}) {
		if value, ok := bytes.CutPrefix(entry, []byte(MarkVariable+"=")); ok {
			return string(value)
		}
	}
	return ""
}

// tracerOf returns the pid of the debugger that traces a process, or 0.
func tracerOf(pid int) int {
	var buffer [512]byte // it is among the first lines
	status, _ := rawReadFile(procPath(pid, "status"), buffer[:])
	_, rest, _ := strings.Cut(string(status), "\nTracerPid:\t")
	number, _, _ := strings.Cut(rest, "\n")
	tracer, _ := strconv.Atoi(number)
	return tracer
}

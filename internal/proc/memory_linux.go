package proc

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// segmentList lists the host's System V shared memory.
const segmentList = "/proc/sysvipc/shm"

// HoldsMemory is like Alive, but false for a process that is ending: freeing its memory can take long.
func (id Identity) HoldsMemory() bool {
	s, err := readStat(id.PID)
	return err == nil && s.start == id.Start && s.mapped > 0
}

// PrivateMemory returns a process's share of the memory that is not page cache, swap included.
// It walks the page tables, at about 10 ms a gigabyte. If the kernel refuses that, it returns the resident size.
func (id Identity) PrivateMemory() (uint64, bool) {
	return id.privateMemory(func(_ int, totals string) uint64 { return parseSmaps(totals) })
}

// privateMemory leaves it to sum to work the figure out, given a live thread and the kernel's totals.
func (id Identity) privateMemory(sum func(thread int, totals string) uint64) (uint64, bool) {
	s, err := readStat(id.PID)
	if err != nil || s.borrowsMemory() {
		return 0, err == nil
	}
	smaps, err := readSmapsTotals(s.thread)
	if err != nil { // it is undumpable, or has just called exec; the size read above may then be its parent's
		s, err = readStat(id.PID)
		return s.resident, err == nil
	}
	return sum(s.thread, smaps), true
}

// readSmapsTotals falls back on the figures of each mapping: before Linux 4.14, and in a sandbox that is as old.
func readSmapsTotals(pid int) (string, error) {
	data, err := readInto(make([]byte, 2048), procPath(pid, "smaps_rollup"))
	if errors.Is(err, unix.ENOENT) || errors.Is(err, fs.ErrPermission) {
		data, err = readInto(nil, procPath(pid, "smaps"))
	}
	return string(data), err
}

const kcmpAddressSpace = 1 // KCMP_VM

// borrowsMemory is true of a child between vfork and exec, which shows all of its parent's memory as its own.
func (s stat) borrowsMemory() bool {
	before, err := readStat(s.parent)
	if err != nil {
		return false
	}
	if checkSafe(unix.SYS_KCMP) == nil {
		if order, _, errno := unix.Syscall(unix.SYS_KCMP, uintptr(s.thread), uintptr(before.thread), kcmpAddressSpace); errno == 0 {
			return order == 0
		}
	}
	// Containers refuse kcmp, so compare sizes. Only a vfork child has the same sizes as its parent:
	// after an ordinary fork, the pages of mapped files are not resident in the child.
	child, _ := readStat(s.thread)
	after, _ := readStat(s.parent) // read twice, since its other threads may be allocating
	return between(child.mapped, before.mapped, after.mapped) && between(child.resident, before.resident, after.resident)
}

func between(value, a, b uint64) bool { return min(a, b) <= value && value <= max(a, b) }

func parseSmaps(text string) (private uint64) {
	kibibytes := map[string]uint64{}
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) == 3 {
			value, _ := strconv.ParseUint(fields[1], 10, 40) // a petabyte, so that no sum overflows
			kibibytes[fields[0]] += value
		}
	}
	// Before Linux 5.3 there is no Pss_File, and mapped files count.
	return (kibibytes["Pss:"] - min(kibibytes["Pss:"], kibibytes["Pss_File:"]) + kibibytes["SwapPss:"]) * 1024
}

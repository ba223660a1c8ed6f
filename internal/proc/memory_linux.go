package proc

import (
	"errors"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// HoldsMemory is like Alive, but false for a process that is ending: freeing its memory can take long.
func (id Identity) HoldsMemory() bool {
	s, err := readStat(id.PID)
	return err == nil && s.start == id.Start && s.mapped > 0
}

// PrivateMemory returns a process's share of the memory that is not page cache, swap included.
// It walks the page tables, at about 10 ms a gigabyte. If the kernel refuses that, it returns the resident size.
func (id Identity) PrivateMemory() (uint64, bool) {
	s, err := readStat(id.PID)
	if err != nil || s.borrowsMemory() {
		return 0, err == nil
	}
	data, err := readInto(make([]byte, 2048), procPath(s.thread, "smaps_rollup"))
	if errors.Is(err, unix.ENOENT) { // before Linux 4.14
		data, err = readInto(nil, procPath(s.thread, "smaps"))
	}
	if err != nil { // it is undumpable, or has just called exec; the size read above may then be its parent's
		s, err = readStat(id.PID)
		return s.resident, err == nil
	}
	return parseSmaps(string(data)), true
}

// borrowsMemory is true of a child between vfork and exec, which shows all of its parent's memory as its own.
func (s stat) borrowsMemory() bool {
	const addressSpace = 1 // KCMP_VM
	before, err := readStat(s.parent)
	if err != nil {
		return false
	}
	if order, _, errno := unix.Syscall(unix.SYS_KCMP, uintptr(s.thread), uintptr(before.thread), addressSpace); errno == 0 {
		return order == 0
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

package proc

import (
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// MemoryBeside is a process's PrivateMemory without the pages of these files that it has mapped.
func (f *MemoryFiles) MemoryBeside(process Identity) (uint64, bool) {
	return process.privateMemory(func(thread int, totals string) uint64 {
		if len(f.files) == 0 || mapsNoSharedMemory(totals) {
			return parseSmaps(totals)
		}
		// The whole figure comes from this one reading. A difference between two would be wrong while the process maps or unmaps.
		smaps, err := readInto(make([]byte, 64<<10), procPath(thread, "smaps"))
		if err != nil {
			return parseSmaps(totals)
		}
		f.cost += time.Duration(len(smaps)) * byteCost
		return f.sumMappings(string(smaps))
	})
}

func mapsNoSharedMemory(totals string) bool {
	_, rest, found := strings.Cut(totals, "Pss_Shmem:")
	return found && strings.HasPrefix(strings.TrimLeft(rest, " "), "0 ")
}

// sumMappings reads smaps, in which a line that names a mapping is followed by lines such as "Pss: 4 kB".
func (f *MemoryFiles) sumMappings(smaps string) (private uint64) {
	var countsWhole bool
	var proportional uint64
	for line := range strings.Lines(smaps) {
		key, rest, _ := strings.Cut(line, " ")
		switch {
		case !strings.HasSuffix(key, ":"):
			countsWhole, proportional = f.countsWhole(strings.Fields(rest)), 0
		case key == "Pss:":
			if proportional = kibibytes(rest); countsWhole {
				private += proportional
			}
		case key == "Anonymous:" && !countsWhole: // the pages of a file that the process has changed for itself
			private += min(proportional, kibibytes(rest))
		case key == "SwapPss:":
			private += kibibytes(rest)
		}
	}
	return private * 1024
}

func kibibytes(text string) uint64 {
	number, _, _ := strings.Cut(strings.TrimLeft(text, " "), " ")
	value, _ := strconv.ParseUint(number, 10, 40)
	return value
}

// countsWhole is false for a mapping of page cache, or of a file that is counted already. It takes the
// mapping's permissions, offset, device, inode and name.
func (f *MemoryFiles) countsWhole(fields []string) bool {
	if len(fields) < 5 { // no name, so no file
		return true
	}
	majorText, minorText, _ := strings.Cut(fields[2], ":")
	major, _ := strconv.ParseUint(majorText, 16, 32)
	minor, _ := strconv.ParseUint(minorText, 16, 32)
	inode, _ := strconv.ParseUint(fields[3], 10, 64)
	id, name := fileID{unix.Mkdev(uint32(major), uint32(minor)), inode}, strings.Join(fields[4:], " ")
	if id.device == 0 { // such as [heap]
		return true
	}
	if strings.HasPrefix(name, "/SYSV") { // its inode is the segment's id
		id.device = 0
	}
	_, counted := f.files[id]
	return !counted && isInMemory(name)
}

package proc

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"allot/internal/cgroupfs"
)

// About what it costs to look at one descriptor, and to read one byte of a list that the kernel formats.
const descriptorCost, byteCost = 5 * time.Microsecond, 20 * time.Nanosecond

// startedAt divides the files that the task may have written from those that it found.
var startedAt = time.Now()

// MemoryFiles is the memory that a task holds whether or not it maps it: memfds and files on tmpfs that
// its processes have open, and System V segments that they made. The zero value holds none.
type MemoryFiles struct {
	files map[fileID]memoryFile
	cost  time.Duration
}

// fileID names a file, or with device 0 a System V segment.
type fileID struct{ device, number uint64 }

type memoryFile struct {
	bytes   uint64
	holders []int // pids; a segment whose maker has ended has none
}

// FindMemoryFiles looks at these processes. A segment outlives its maker, so those in earlier count while they exist.
func FindMemoryFiles(processes []Info, earlier MemoryFiles) MemoryFiles {
	f := MemoryFiles{files: map[fileID]memoryFile{}}
	for _, p := range processes {
		f.addOpenFiles(p.Identity)
	}
	list, _ := readInto(make([]byte, 4096), segmentList)
	f.cost += time.Duration(len(list)) * byteCost
	for _, s := range parseSegments(string(list)) {
		id := fileID{number: s.id}
		if !s.changed.Before(startedAt.Truncate(time.Second)) && slices.ContainsFunc(processes, func(p Info) bool { return p.PID == s.maker }) {
			f.files[id] = memoryFile{s.bytes, []int{s.maker}}
		} else if _, known := earlier.files[id]; known {
			f.files[id] = memoryFile{bytes: s.bytes}
		}
	}
	return f
}

func (f *MemoryFiles) addOpenFiles(process Identity) {
	s, err := readStat(process.PID)
	if err != nil || s.start != process.Start {
		return
	}
	var target [unix.PathMax]byte
	for _, fd := range numberedEntries(procPath(s.thread, "fd")) {
		f.cost += descriptorCost
		link := procPath(s.thread, "fd/"+strconv.Itoa(fd))
		// The name comes first: a stat of a file on NFS would flush the program's writes, or hang.
		n, err := unix.Readlink(link, target[:])
		var info unix.Stat_t
		if err != nil || !isInMemory(string(target[:n])) || unix.Stat(link, &info) != nil || !isTheTasksOwn(&info) {
			continue
		}
		id := fileID{info.Dev, info.Ino}
		file := f.files[id]
		if file.bytes = uint64(info.Blocks) * 512; !slices.Contains(file.holders, process.PID) {
			file.holders = append(file.holders, process.PID)
		}
		f.files[id] = file
	}
}

// isInMemory judges a file by the name that /proc shows for it.
func isInMemory(name string) bool {
	for _, prefix := range []string{"/memfd:", "/SYSV", "/dev/zero", "[anon_shmem:"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	if !strings.HasPrefix(name, "/") { // a pipe, a socket or the like
		return false
	}
	kind := cgroupfs.FileSystem(name)
	return kind == "tmpfs" || kind == "ramfs" || (kind == "" && strings.HasPrefix(name, "/dev/shm/"))
}

// isTheTasksOwn leaves out a file that the task only reads, such as a data set in /dev/shm. A cgroup would not count it either.
func isTheTasksOwn(info *unix.Stat_t) bool {
	written := int(info.Uid) == os.Geteuid() && time.Unix(info.Mtim.Unix()).After(startedAt)
	return info.Mode&unix.S_IFMT == unix.S_IFREG && (info.Nlink == 0 || written)
}

type segment struct {
	id, bytes uint64
	maker     int
	changed   time.Time
}

// parseSegments reads segmentList, whose first line names the columns.
func parseSegments(list string) (segments []segment) {
	header, rows, _ := strings.Cut(list, "\n")
	columns := strings.Fields(header)
	for row := range strings.Lines(rows) {
		fields := strings.Fields(row)
		field := func(name string) (value uint64) {
			if i := slices.Index(columns, name); i >= 0 && i < len(fields) {
				value, _ = strconv.ParseUint(fields[i], 10, 50)
			}
			return value
		}
		segments = append(segments, segment{
			id: field("shmid"), bytes: field("rss") + field("swap"), maker: int(field("cpid")), changed: time.Unix(int64(field("ctime")), 0),
		})
	}
	return segments
}

// Total returns the size of all the files, each counted once.
func (f *MemoryFiles) Total() (bytes uint64) {
	for _, file := range f.files {
		bytes += file.bytes
	}
	return bytes
}

// Shares divides each file among the processes that hold it, and returns the sums by pid.
func (f *MemoryFiles) Shares() map[int]uint64 {
	shares := map[int]uint64{}
	for _, file := range f.files {
		for _, pid := range file.holders {
			shares[pid] += file.bytes / uint64(len(file.holders))
		}
	}
	return shares
}

// Cost estimates the CPU time that FindMemoryFiles and MemoryBeside have spent on these files.
func (f *MemoryFiles) Cost() time.Duration { return f.cost }

// HostSharedMemory returns the size of all such files on the host. It is the only cheap sign that a task
// has written to one, since that changes neither its resident size nor its count of page faults.
func HostSharedMemory() uint64 {
	var info unix.Sysinfo_t
	_, _, _ = unix.RawSyscall(unix.SYS_SYSINFO, uintptr(unsafe.Pointer(&info)), 0, 0)
	return uint64(info.Sharedram) * uint64(info.Unit)
}

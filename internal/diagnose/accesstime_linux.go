package diagnose

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// accessTime returns when a file was read. Most file systems note only the first reading in a day.
func accessTime(path string, info os.FileInfo) (at time.Time, known bool) {
	var disk unix.Statfs_t
	if unix.Statfs(path, &disk) != nil || disk.Flags&(unix.ST_NOATIME|unix.ST_RDONLY) != 0 {
		return at, false
	}
	return time.Unix(info.Sys().(*syscall.Stat_t).Atim.Unix()), true
}

// isUnread reports whether a file is known not to have been read since it last changed. The client reads each
// download to check it, but then sets its mode, and the kernel notes the first reading after such a change.
func isUnread(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	accessed, known := accessTime(path, info)
	return known && !accessed.After(time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix()))
}

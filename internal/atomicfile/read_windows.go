package atomicfile

import (
	"io/fs"
	"syscall"
	"time"
)

// NTFS counts a write as an access too, and may stamp the two a moment apart.
func accessTime(info fs.FileInfo) time.Time {
	return time.Unix(0, info.Sys().(*syscall.Win32FileAttributeData).LastAccessTime.Nanoseconds()).Add(-time.Second)
}

package cache

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// identity changes whenever the content may have.
func identity(path string) (string, error) {
	s, err := readStamp(path, 0)
	return fmt.Sprint(s.Inode, s.Size, s.Modified, s.Changed), err
}

// birthTime is when a file was made, or 0 if that cannot be read.
func birthTime(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds()
}

func spaceTaken(info fs.FileInfo) uint64 { return uint64(info.Size()) }

// syncDir has no portable form. NTFS journals changes to names in order.
func syncDir(string) error { return nil }

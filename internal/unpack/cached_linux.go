package unpack

import (
	"os"
	"path/filepath"
	"syscall"
)

const errDiskFull = syscall.ENOSPC

// onSameDisk reports whether two folders, which need not exist yet, are on one file system.
func onSameDisk(a, b string) bool { return device(a) == device(b) }

func device(path string) uint64 {
	info, err := os.Stat(path)
	if err == nil {
		return uint64(info.Sys().(*syscall.Stat_t).Dev)
	} else if parent := filepath.Dir(path); parent != path {
		return device(parent)
	}
	return 0
}

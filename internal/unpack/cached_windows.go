package unpack

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

const errDiskFull = windows.ERROR_DISK_FULL

// onSameDisk reports whether two folders, which need not exist yet, are on one drive.
func onSameDisk(a, b string) bool { return strings.EqualFold(drive(a), drive(b)) }

func drive(path string) string {
	abs, _ := filepath.Abs(path) // it fails only for a path that no drive has
	return filepath.VolumeName(abs)
}

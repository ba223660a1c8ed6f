package boinc

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"allot/internal/fspath"
	"allot/internal/stockxml"
)

// lockFile keeps two tasks out of one slot.
const lockFile = "boinc_lockfile"

// ErrLocked means that another process runs a task in this folder.
var ErrLocked = errors.New("another task is running in this folder")

// ErrNoLocks means that the folder's file system did not give a lock, so nothing keeps a second task out.
var ErrNoLocks = errors.New("its file system gives no lock")

// InSlot reports whether the current folder is one that a client has set up.
func InSlot() bool { return fspath.Exists(InitDataFile) || fspath.Exists(mmapFile) }

// Resolve turns a logical name into the path that its soft link holds, relative to the slot. Any
// other name stays as it is.
func Resolve(name string) string {
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return name
	}
	file, err := openUnnoticed(name)
	if err != nil {
		return name
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 511))
	line, _, _ := strings.Cut(string(head), "\n")
	_, value, _ := strings.Cut(line, "<soft_link>")
	target, _, closed := strings.Cut(value, "</soft_link>")
	if !closed {
		return name
	}
	return LocalText(stockxml.Unescape(strings.TrimSpace(target)))
}

// SoftLink returns the text of a soft link to a path that is relative to the slot.
func SoftLink(target string) string { return "<soft_link>" + Escape(target) + "</soft_link>\n" }

// DiskUse returns the size of the slot as the client counts it. To that the client adds the outputs
// that are already in the project's folder.
func DiskUse() (bytes uint64) {
	_ = filepath.WalkDir(".", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				bytes += uint64(info.Size())
			}
		}
		return nil
	})
	return bytes
}

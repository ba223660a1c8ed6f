package unpack

import (
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// openQuickly means nothing for a regular file, but saves the four fcntl calls
// with which os would try the file on its poller.
const openQuickly = unix.O_NONBLOCK

// umask can only be read by setting it.
var umask = sync.OnceValue(func() fs.FileMode {
	mask := unix.Umask(0o022)
	unix.Umask(mask)
	return fs.FileMode(mask)
})

// finishFile sets the time through the descriptor: by now a later entry may have the name.
func finishFile(file *os.File, modified time.Time) error {
	stamp, err := unix.TimeToTimespec(modified)
	if err != nil {
		return nil // a time that this system cannot hold
	}
	times := [2]unix.Timespec{stamp, stamp}
	if _, _, errno := unix.Syscall6(unix.SYS_UTIMENSAT, file.Fd(), 0, uintptr(unsafe.Pointer(&times)), 0, 0, 0); errno != 0 {
		return &fs.PathError{Op: "utimensat", Path: file.Name(), Err: errno}
	}
	return nil
}

// setFolderMode goes through a descriptor. Root.Chmod calls fchmodat2, which older seccomp filters forbid.
func setFolderMode(parent *os.Root, name string, mode fs.FileMode) error {
	folder, err := parent.Open(name)
	if err != nil { // it was there before, and its mode forbids reading
		return parent.Chmod(name, mode)
	}
	defer folder.Close()
	return folder.Chmod(mode)
}

// syncDisk flushes dir's whole file system, as an fsync for each file would
// cost more than the unpacking. It reports write errors since dir was opened.
func syncDisk(dir *os.File) error {
	return os.NewSyscallError("syncfs", unix.Syncfs(int(dir.Fd())))
}

// allocatedSize is a file's size as the client counts it against the disk preferences.
func allocatedSize(info fs.FileInfo) uint64 { return uint64(info.Sys().(*syscall.Stat_t).Blocks) * 512 }

// likelyAllocated predicts allocatedSize, with the block size of nearly every file system.
func likelyAllocated(bytes uint64) uint64 {
	const block = 4096
	return (bytes + block - 1) / block * block
}

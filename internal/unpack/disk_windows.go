package unpack

import (
	"io/fs"
	"os"
	"time"
)

const openQuickly = 0

// umask is unknown here, so every mode is set explicitly.
func umask() fs.FileMode { return fs.ModePerm }

func finishFile(file *os.File, modified time.Time) error {
	if err := file.Sync(); err != nil {
		return err
	}
	return os.Chtimes(file.Name(), modified, modified)
}

func setFolderMode(parent *os.Root, name string, mode fs.FileMode) error {
	return parent.Chmod(name, mode)
}

// syncDisk has nothing left to do where finishFile syncs each file.
func syncDisk(*os.File) error { return nil }

// allocatedSize is a file's size as the client counts it against the disk preferences, unless NTFS has compressed it.
func allocatedSize(info fs.FileInfo) uint64 { return uint64(info.Size()) }

// likelyAllocated predicts allocatedSize.
func likelyAllocated(bytes uint64) uint64 { return bytes }

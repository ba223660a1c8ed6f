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

package ledger

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"allot/internal/lockfile"
)

const folderName = "allot_ledger"

// Dir returns the ledger's folder, and changes nothing. It is in the client's data directory, or in projects/
// once MakeDir has had to put it there. With no client it is in the user's cache. A home folder may be
// shared by a cluster's nodes, so there each host has its own.
func Dir(boincDir string) (string, error) {
	if boincDir == "" {
		cache, err := os.UserCacheDir()
		host, _ := os.Hostname()
		return filepath.Join(cache, "allot", "ledger", host), err
	}
	if info, err := os.Stat(amongProjects(boincDir)); err == nil && info.IsDir() {
		return amongProjects(boincDir), nil
	}
	return filepath.Join(boincDir, folderName), nil
}

// MakeDir is Dir for a task that will write there. Where BOINC is a Windows service, tasks may write only
// slots/ and projects/. The client deletes strangers in the first, and only mentions those in the second.
// A folder in there is also common to all projects, which a project's own is not.
func MakeDir(boincDir string) (string, error) {
	dir, err := Dir(boincDir)
	if err != nil {
		return dir, err
	}
	err = makeWritable(dir)
	if forbidden := errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS); forbidden && boincDir != "" {
		other := amongProjects(boincDir)
		if _ = os.Mkdir(other, folderMode); other != dir && canLock(other) == nil { // another task may have just made it
			return other, nil
		}
	}
	return dir, err
}

func amongProjects(boincDir string) string { return filepath.Join(boincDir, "projects", folderName) }

func makeWritable(dir string) error {
	if err := os.MkdirAll(dir, folderMode); err != nil {
		return err
	}
	return canLock(dir)
}

// canLock tries the one file that every task must be able to write.
func canLock(dir string) error {
	file, err := os.OpenFile(lockPath(dir, turnName), os.O_CREATE|os.O_RDWR, lockfile.Mode)
	if err != nil {
		return err
	}
	return file.Close()
}

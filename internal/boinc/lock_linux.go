package boinc

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Lock takes the slot's lock, with fcntl as libboinc does, and returns the function that frees it.
// With ErrNoLocks that function still removes the lock's file.
func Lock() (unlock func(), err error) {
	for {
		file, err := os.OpenFile(lockFile, os.O_WRONLY|os.O_CREATE, 0o664)
		if err != nil {
			return nil, fmt.Errorf("cannot lock this folder: %w; run the job in a folder that you can write to", err)
		}
		err = unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
			file.Close()
			return nil, ErrLocked
		}
		unlock = func() { _ = os.Remove(lockFile); file.Close() }
		if err != nil {
			return unlock, fmt.Errorf("cannot lock this folder: %w (%w)", ErrNoLocks, err)
		}
		// The last holder may have deleted the file after we opened it.
		held, _ := file.Stat()
		if named, _ := os.Stat(lockFile); os.SameFile(held, named) {
			return unlock, nil
		}
		file.Close()
	}
}

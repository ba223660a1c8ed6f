package boinc

import (
	"os"
	"syscall"
)

// openUnnoticed leaves the file's access time alone. That time then tells whether a failed program
// has read a soft link in place of its file.
func openUnnoticed(name string) (*os.File, error) {
	if file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NOATIME, 0); err == nil {
		return file, nil
	}
	return os.Open(name) // only a file's owner may use that flag
}

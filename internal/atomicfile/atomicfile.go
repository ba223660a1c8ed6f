// Package atomicfile replaces a file that only one process writes, so that no reader sees half of it.
// The draft has a fixed name: a kill leaves at most one, and the next write takes it away.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// Replace writes a file without a sync, so a power cut may lose its content.
func Replace(path string, data []byte) error { return write(path, data, false) }

// Save writes a file with a sync, so that even after a power cut it holds either the old content or the new.
func Save(path string, data []byte) error { return write(path, data, true) }

// Draft names the file that is written first. Its prefix keeps it out of zipped outputs.
func Draft(path string) string {
	dir, name := filepath.Split(path)
	return dir + "allot_" + strings.TrimPrefix(name, "allot_") + ".new"
}

func write(path string, data []byte, sync bool) error {
	draft := Draft(path)
	_ = os.Remove(draft) // an archive may have left a link by that name
	// Unlike a temporary file's, this mode lets the volunteer read what the client's user wrote.
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil && sync {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
	}
	return err
}

// Package textfile reads small files whole, whatever stands under their name.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// MaxTyped is the most that a file which a person writes may hold.
const MaxTyped = 1 << 20

// Read reads a file that a person wrote, which messages call name.
func Read(path, name string) ([]byte, error) {
	data, err := ReadUpTo(path, MaxTyped)
	if err == nil {
		return data, nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == name {
		err = pathErr.Err // name the file once
	}
	if remedy := Misnamed(path); errors.Is(err, fs.ErrNotExist) && remedy != "" {
		err = fmt.Errorf("%w; %s", err, remedy)
	}
	return nil, fmt.Errorf("cannot read %s: %w", name, err)
}

// ReadUpTo is os.ReadFile for a file of at most limit bytes, which is some number of MiB. It reads a
// pipe that has a writer, but does not wait for one. With an error it returns what it has read.
func ReadUpTo(path string, limit int64) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var buffer bytes.Buffer
	if info, err := file.Stat(); err == nil { // a buffer that grows as it is filled would need twice the file's size
		buffer.Grow(int(max(0, min(info.Size(), limit))) + 1 + bytes.MinRead)
	}
	_, err = buffer.ReadFrom(io.LimitReader(file, limit+1))
	data := buffer.Bytes()
	switch {
	case err != nil:
		return data, err
	case int64(len(data)) > limit:
		err = fmt.Errorf("it is above the limit of %d MiB; check that it is the right file", limit>>20)
	case len(data) == 0 && isPipe(file):
		err = errors.New("it is a pipe that nothing writes to; name a file")
	default:
		return data, nil
	}
	return data, &fs.PathError{Op: "read", Path: path, Err: err}
}

// Head returns the start of a regular file, or "".
func Head(path string, limit int64) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, limit))
	return string(head)
}

func isPipe(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

// Misnamed returns the remedy if a missing file is there under a name that an editor gave it, or "".
// Notepad adds ".txt", and Explorer then hides it.
func Misnamed(paths ...string) string {
	for _, path := range paths {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		name := filepath.Base(path)
		entries, _ := os.ReadDir(filepath.Dir(path))
		for _, entry := range entries {
			ending, found := strings.CutPrefix(strings.ToLower(entry.Name()), strings.ToLower(name))
			if found && slices.Contains([]string{"", ".txt", filepath.Ext(name)}, ending) {
				return fmt.Sprintf("the folder has %s, so rename that to %s", entry.Name(), name)
			}
		}
	}
	return ""
}

package output

import (
	"os"
	"path/filepath"
	"sync"

	"allot/internal/taskfiles"
)

// Making and removing a file costs more than all the rest of a short unit, so this much stays in memory.
const spoolInMemory = 64 << 10

// Spool holds back output of one unit that passes through Allot. It moves to a file when it grows large.
type Spool struct {
	path string

	mutex          sync.Mutex
	text           []byte
	onDisk, closed bool
	file           *os.File
}

func (s *Spool) Write(text []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch {
	case s.closed:
		return 0, os.ErrClosed
	case !s.onDisk && len(s.text)+len(text) <= spoolInMemory:
		s.text = append(s.text, text...)
		return len(text), nil
	}
	if err := s.spill(); err != nil {
		return 0, err
	}
	return s.file.Write(text)
}

// Close ends the writing. What was written stays.
func (s *Spool) Close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	file := s.file
	if s.closed, s.file = true, nil; file == nil {
		return nil
	}
	return file.Close()
}

// Tail returns the end of the text, for the message about a failed unit.
func (s *Spool) Tail(bool) string {
	if text, ok := s.inMemory(); ok {
		return string(text)
	}
	text, _ := TailOfFile(s.path, 0, Kept)
	return text
}

// inMemory returns the text unless it is in the file, as it always is with a nil Spool.
func (s *Spool) inMemory() (text []byte, ok bool) {
	if s == nil {
		return nil, false
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.text, !s.onDisk
}

// toDisk ends the writing, and leaves all of the text in the file. A nil Spool does nothing.
func (s *Spool) toDisk() {
	if s == nil {
		return
	}
	s.mutex.Lock()
	_ = s.spill() // the unit is not finished, so no more than a quotation or its first rows can be lost
	s.mutex.Unlock()
	_ = s.Close()
}

func (s *Spool) spill() (err error) {
	if s.onDisk {
		return nil
	}
	if err = taskfiles.MkdirAll(filepath.Dir(s.path), 0o777); err != nil {
		return err
	}
	if s.file, err = taskfiles.Create(s.path); err != nil {
		return err
	}
	_, err = s.file.Write(s.text)
	s.text, s.onDisk = nil, true
	return err
}

package output

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"

	"allot/internal/taskfiles"
)

const noteFile = "appending.json"

// appendNote says where a unit's output lies in a shared file. It is on the disk while the file and the
// list of finished units may disagree, so that the run after a kill can make them agree.
type appendNote struct {
	Step  int    `json:"step"`
	Unit  int    `json:"unit"`
	File  string `json:"file"`
	Start int64  `json:"start"`
	End   int64  `json:"end"`
}

// readNote finds none in a file that is cut short, since the append had not begun then.
func readNote(folder string) (note appendNote, ok bool) {
	text, err := taskfiles.ReadFile(filepath.Join(folder, noteFile))
	return note, err == nil && json.Unmarshal(text, &note) == nil
}

// notepad writes the note. It keeps the file and overwrites it, which costs a tenth of making a new one.
type notepad struct {
	folder string
	file   *os.File // nil before the first note
	size   int
}

func (p *notepad) write(note appendNote) (err error) {
	if p.file == nil {
		if err = taskfiles.MkdirAll(p.folder, 0o777); err != nil {
			return err
		}
		if p.file, err = taskfiles.Create(filepath.Join(p.folder, noteFile)); err != nil {
			return err
		}
	}
	text, _ := json.Marshal(note)
	p.size = max(p.size, len(text))
	_, err = p.file.WriteAt(append(text, bytes.Repeat([]byte{' '}, p.size-len(text))...), 0)
	return err
}

// erase blanks the opening brace, so that the file no longer reads as a note.
func (p *notepad) erase() { _, _ = p.file.WriteAt([]byte{' '}, 0) }

// remove deletes the file by name, since RemoveAll cannot empty a folder under Wine.
func (p *notepad) remove() {
	p.file.Close()
	_ = taskfiles.Remove(filepath.Join(p.folder, noteFile))
}

// undo cuts the unit's output off the shared file, and returns how much was there.
func (n appendNote) undo() (cut int64, err error) {
	switch size := sizeOf(n.File); {
	case size <= n.Start:
		return 0, nil
	case size > n.End:
		return 0, errors.New("something else has written to the file since")
	default:
		return size - n.Start, taskfiles.Truncate(n.File, n.Start)
	}
}

// copying is the append of one unit's output to its shared file.
type copying struct {
	heldOutput
	note   appendNote // zero before the first call of advance, and for no output
	copied int64
}

// advance copies at most budget bytes, and reports whether that was the rest.
func (c *copying) advance(notes *notepad, step int, budget int64) (copied int64, whole bool, err error) {
	text, inMemory := c.spool.inMemory()
	var from io.ReaderAt = bytes.NewReader(text)
	size := int64(len(text))
	if !inMemory {
		file, err := taskfiles.Open(c.path)
		if err != nil {
			return 0, false, err
		}
		defer file.Close()
		from, size = file, sizeOf(c.path)
	}
	if c.note.File == "" {
		if size == 0 {
			return 0, true, nil
		}
		start := sizeOf(c.shared)
		c.note = appendNote{step, c.unit, c.shared, start, start + size}
		if err := notes.write(c.note); err != nil {
			return 0, false, err
		}
	}
	to, err := taskfiles.OpenFile(c.shared, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return 0, false, err
	}
	left := c.note.End - c.note.Start - c.copied
	copied, err = io.CopyN(to, io.NewSectionReader(from, c.copied, left), min(left, budget))
	c.copied += copied
	return copied, copied == left, errors.Join(err, to.Close())
}

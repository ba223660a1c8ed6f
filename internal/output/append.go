package output

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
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
	text, err := os.ReadFile(filepath.Join(folder, noteFile))
	return note, err == nil && json.Unmarshal(text, &note) == nil
}

func (n appendNote) write(folder string) error {
	text, _ := json.Marshal(n)
	return os.WriteFile(filepath.Join(folder, noteFile), text, 0o666)
}

func eraseNote(folder string) { _ = os.Remove(filepath.Join(folder, noteFile)) }

// undo cuts the unit's output off the shared file, and returns how much was there.
func (n appendNote) undo() (cut int64, err error) {
	switch size := sizeOf(n.File); {
	case size <= n.Start:
		return 0, nil
	case size > n.End:
		return 0, errors.New("something else has written to the file since")
	default:
		return size - n.Start, os.Truncate(n.File, n.Start)
	}
}

// copying is the append of one unit's output to its shared file.
type copying struct {
	heldOutput
	note   appendNote // zero before the first call of advance, and for no output
	copied int64
}

// advance copies at most budget bytes, and reports whether that was the rest.
func (c *copying) advance(folder string, step int, budget int64) (copied int64, whole bool, err error) {
	from, err := os.Open(c.path)
	if err != nil {
		return 0, false, err
	}
	defer from.Close()
	if c.note.File == "" {
		start, size := sizeOf(c.shared), sizeOf(c.path)
		if size == 0 {
			return 0, true, nil
		}
		c.note = appendNote{step, c.unit, c.shared, start, start + size}
		if err := c.note.write(folder); err != nil {
			return 0, false, err
		}
	}
	to, err := os.OpenFile(c.shared, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return 0, false, err
	}
	left := c.note.End - c.note.Start - c.copied
	copied, err = io.CopyN(to, io.NewSectionReader(from, c.copied, left), min(left, budget))
	c.copied += copied
	return copied, copied == left, errors.Join(err, to.Close())
}

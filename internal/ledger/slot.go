package ledger

import (
	"os"
	"path/filepath"
)

// MarkSlot notes that a slot is in use, and reports whether it may have been already. The client empties
// a slot between tasks, so the note lies in the ledger's folder.
func MarkSlot(boincDir, slot string) (wasMarked bool, unmark func()) {
	dir, _ := MakeDir(boincDir) // without it, the note cannot be made
	note := filepath.Join(dir, "slot-"+filepath.Base(slot))
	file, err := os.OpenFile(note, os.O_CREATE|os.O_EXCL, 0o664)
	file.Close()
	return err != nil, func() { _ = os.Remove(note) }
}

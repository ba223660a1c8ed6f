package appconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"

	"allot/internal/textfile"
)

// Saved is what Save did.
type Saved struct {
	Text       []byte
	Changed    bool
	DroppedBOM bool
	Backup     string // empty if there was no file, or no change
}

// Save merges the settings into the file at path, or makes that file.
func Save(path string, settings ...Setting) (Saved, error) {
	old, err := textfile.Read(path, path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Saved{}, err
	}
	text, err := merge(path, old, settings...)
	if err != nil {
		return Saved{}, fmt.Errorf("%w (the file was left as it is)", err)
	}
	saved := Saved{Text: text, Changed: !bytes.Equal(text, old), DroppedBOM: !bytes.Equal(withoutBOM(old), old)}
	if !saved.Changed {
		return saved, nil
	}
	if saved.Backup, err = textfile.Rewrite(path, old, text); err != nil {
		return Saved{}, fmt.Errorf("cannot write the settings: %w", err)
	}
	return saved, nil
}

package textfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Rewrite gives a file that belongs to somebody else a new text, and returns the name of a backup of the
// old one, if there was any. It writes in place, and not by a rename, so the file keeps its owner and mode.
func Rewrite(path string, old, text []byte) (backup string, err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if errors.Is(err, fs.ErrPermission) {
		return "", fmt.Errorf("%w; run this as a user who may change the project's files", err)
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	if len(old) > 0 {
		if backup, err = backUp(path, old); err != nil {
			return "", fmt.Errorf("cannot make a backup, so %s was left as it is: %w", path, err)
		}
	}
	if err := overwrite(file, text); err != nil {
		if overwrite(file, old) != nil {
			return "", fmt.Errorf("%w; the old text is in %s", err, backup)
		}
		return "", fmt.Errorf("%w; the old text was put back", err)
	}
	return backup, nil
}

// overwrite cuts the file last, so that on a full disk the old text still has its blocks.
func overwrite(file *os.File, text []byte) error {
	if _, err := file.WriteAt(text, 0); err != nil {
		return err
	}
	return errors.Join(file.Truncate(int64(len(text))), file.Sync())
}

// backUp never replaces an earlier backup, as the first may be the only copy of what a person wrote.
func backUp(path string, text []byte) (string, error) {
	for n, name := 2, path+".bak"; ; n, name = n+1, fmt.Sprintf("%s.bak%d", path, n) {
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return "", err
		}
		if err := errors.Join(overwrite(file, text), file.Close()); err != nil {
			_ = os.Remove(name)
			return "", err
		}
		return name, nil
	}
}

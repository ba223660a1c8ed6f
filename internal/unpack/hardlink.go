package unpack

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// hardLink gives a file another name. That counts against the bound, since the client adds up the size of each name.
func (t *tree) hardLink(it item, target string, bound *limits) error {
	target, err := localName(target)
	if err != nil {
		return err
	}
	return t.replace(it, false, func(parent openFolder, base string) error {
		original, err := t.linkTarget(target)
		name := filepath.Join(parent.name, base)
		if err != nil || name == target { // tar stores a file that is named twice as a link to itself
			return err
		}
		old, err := parent.Lstat(base)
		linked := err == nil && os.SameFile(old, original)
		if err == nil && !linked {
			return fs.ErrExist
		}
		if original.Mode()&fs.ModeSymlink != 0 {
			t.guard.noteSymlink(it.name, filepath.Join(parent.path, base))
		} else if err := bound.addHardLink(uint64(original.Size())); err != nil {
			return fmt.Errorf("the client counts each hard link as a whole file, so %w", err)
		}
		if linked {
			return nil
		}
		return t.root.Link(target, name)
	})
}

func (t *tree) linkTarget(target string) (fs.FileInfo, error) {
	if err := t.guard.admitSecondName(filepath.Join(t.trail[0].path, target)); err != nil {
		return nil, err
	}
	original, err := t.root.Lstat(target)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damaged(fmt.Errorf("a hard link comes without its file %.200q", target))
	}
	return original, err
}

package unpack

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"allot/internal/slotnames"
)

const (
	// The client cannot empty a folder that its owner may not write.
	ownerAll = 0o700
	maxPath  = 4096
)

var errLongName = fmt.Errorf("its name is longer than %d bytes; shorten it", maxPath)

var errOutside = errors.New("it would land outside the folder; pack the archive with relative names and no links that lead out")

// item is what every format says about an entry.
type item struct {
	name     string
	mode     fs.FileMode
	hasMode  bool // if not, the umask decides
	modified time.Time
}

// tree makes names beneath one folder, and through os.Root nowhere else.
// It belongs to one goroutine.
type tree struct {
	root    *os.Root
	flush   *flusher
	guard   *guard
	remarks *remarks
	// The folders from the root down to the last entry. Archives list neighbours
	// together, so keeping these open saves nearly every walk from the root.
	trail       []openFolder
	folderTimes map[string]time.Time
}

type openFolder struct {
	*os.Root
	name string
	path string // for the guard: from the slot, with symlinks followed
}

func openTree(dir string, flush *flusher, guard *guard, remarks *remarks) (*tree, error) {
	umask() // while no other thread makes files
	root, err := os.OpenRoot(dir)
	return &tree{root, flush, guard, remarks, []openFolder{{root, ".", guard.follow(dir)}}, map[string]time.Time{}}, err
}

func (t *tree) close() {
	for _, folder := range t.trail {
		_ = folder.Close()
	}
}

func localName(name string) (string, error) {
	name = filepath.FromSlash(name)
	switch {
	case len(name) > maxPath:
		return "", errLongName
	case !filepath.IsLocal(name):
		return "", errOutside
	}
	return filepath.Clean(name), nil
}

// enter opens a folder, and makes it and its parents if need be.
func (t *tree) enter(name string) (openFolder, error) {
	if i := slices.IndexFunc(t.trail, func(f openFolder) bool { return f.name == name }); i >= 0 {
		for _, left := range t.trail[i+1:] {
			_ = left.Close()
		}
		t.trail = t.trail[:i+1]
		return t.trail[i], nil
	}
	parent, err := t.enter(filepath.Dir(name))
	if err != nil {
		return parent, err
	}
	base := filepath.Base(name)
	path := filepath.Join(parent.path, base)
	if _, err := parent.Readlink(base); err == nil && t.guard.admit(path, true) == nil {
		path = t.guard.follow(path)
	}
	if err := t.guard.admit(path, true); err != nil {
		return parent, err
	}
	folder, err := parent.OpenRoot(base)
	if errors.Is(err, fs.ErrNotExist) {
		if err = parent.Mkdir(base, 0o777); err == nil {
			folder, err = parent.OpenRoot(base)
		}
	}
	if escapes(err) { // a link may leave its own folder and yet stay in the tree
		folder, err = t.root.OpenRoot(name)
	}
	if err != nil {
		return parent, err
	}
	t.trail = append(t.trail, openFolder{folder, name, path})
	return t.trail[len(t.trail)-1], nil
}

// replace runs add, after removing whatever has the name. Writing into an old
// file instead would reach its other hard links, or a symlink's target.
func (t *tree) replace(it item, isFolder bool, add func(parent openFolder, base string) error) error {
	name, err := localName(it.name)
	if err != nil {
		return err
	}
	parent, err := t.enter(filepath.Dir(name))
	if err != nil {
		return err
	}
	base := filepath.Base(name)
	path := filepath.Join(parent.path, base)
	if err := t.guard.admit(path, isFolder); err != nil {
		return err
	}
	if err := add(parent, base); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := t.guard.admitReplacing(path, it.modified); err != nil {
		return err
	}
	if err := parent.Remove(base); errors.Is(err, syscall.ENOTEMPTY) {
		return errors.New("a folder of that name is in the way; remove it or rename the entry")
	} else if err != nil {
		return err
	}
	return add(parent, base)
}

func (t *tree) create(it item) (newFile, error) {
	var file *os.File
	mode := fs.FileMode(0o666)
	if it.hasMode {
		mode = it.mode
	}
	err := t.replace(it, false, func(parent openFolder, base string) (err error) {
		file, err = parent.OpenFile(base, os.O_WRONLY|os.O_CREATE|os.O_EXCL|openQuickly, mode)
		return err
	})
	if err == leftOut(slotnames.RivalJob) && strings.EqualFold(filepath.Base(it.name), "job.toml") {
		file, err = t.guard.draftRival(it.name)
	}
	return newFile{file, it, t.flush}, err
}

// symlink keeps any target, as a virtual environment's link to the system's
// Python must be kept. No later entry can pass through one that leads out.
func (t *tree) symlink(it item, target string) error {
	if target == "" {
		return damaged(errors.New("a link has no target"))
	}
	return t.replace(it, false, func(parent openFolder, base string) error {
		t.guard.noteSymlink(it.name, filepath.Join(parent.path, base))
		err := parent.Symlink(target, base)
		if errors.Is(err, fs.ErrExist) {
			if old, _ := parent.Readlink(base); old == target { // from an unpack that was cut short
				return nil
			}
		}
		return err
	})
}

func (t *tree) folder(it item) error {
	if name := filepath.Clean(it.name); name == "." {
		return nil // the slot's own mode is not the archive's to set
	}
	return t.replace(it, true, func(parent openFolder, base string) error {
		name := filepath.Join(parent.name, base)
		if err := parent.Mkdir(base, 0o777); errors.Is(err, fs.ErrExist) {
			old, statErr := t.root.Stat(name)
			if escapes(statErr) {
				return statErr
			} else if statErr != nil || !old.IsDir() {
				return err
			} else if _, err := parent.Readlink(base); err == nil {
				return nil // a link to a folder will do, and that keeps its own mode
			}
		} else if err != nil {
			return err
		}
		t.folderTimes[name] = it.modified
		if !it.hasMode {
			return nil
		}
		return setFolderMode(parent.Root, base, it.mode|ownerAll)
	})
}

// setFolderTimes comes last, because each new name touches its folder.
func (t *tree) setFolderTimes() error {
	for name, modified := range t.folderTimes {
		if info, err := t.root.Lstat(name); err != nil || !info.IsDir() {
			continue // a later entry took its place
		}
		if err := t.root.Chtimes(name, modified, modified); err != nil {
			return err
		}
	}
	return nil
}

// escapes recognises os.Root's refusal, for which os exports no value.
func escapes(err error) bool {
	return err != nil && strings.HasSuffix(err.Error(), "path escapes from parent")
}

func entryError(name string, err error) error {
	if escapes(err) {
		err = errOutside
	}
	// The system's own error repeats the entry's name, whole and with any control characters.
	switch cause := err.(type) {
	case *fs.PathError:
		err = os.NewSyscallError(cause.Op, cause.Err)
	case *os.LinkError:
		err = os.NewSyscallError(cause.Op, cause.Err)
	}
	return fmt.Errorf("entry %.200q: %w", name, err)
}

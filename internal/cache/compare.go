package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
)

// differences says how a folder differs from its manifest. Paths are relative to the folder.
type differences struct {
	damage   string   // the first change that only a new build can undo; the comparison stops there
	added    []string // new files and folders
	bytecode []string // what Python has written; see bytecodeFolder
}

// describe names the gravest difference, or returns "" if there is none but bytecode.
func (d differences) describe() string {
	switch {
	case d.damage != "" || len(d.added) == 0:
		return d.damage
	case len(d.added) == 1:
		return fmt.Sprintf("%.200q was added", d.added[0])
	}
	return fmt.Sprintf("%.200q and %d more were added", d.added[0], len(d.added)-1)
}

// compare checks an entry against its manifest.
func (e entry) compare() (d differences) {
	m, err := loadManifest(e.manifestFile())
	if err != nil {
		return differences{damage: fmt.Sprintf("its list of files cannot be read (%v)", err)}
	}
	m[0].name = string(e)
	d.compareItem(workingFolder, "", m)
	return d
}

// compareItem checks the first item of m, which lies in parent. parentPath is "" for the entry's own folder.
func (d *differences) compareItem(parent folder, parentPath string, m manifest) {
	was := &m[0]
	now, err := parent.stamp(was.name)
	if err == nil && now == was.stamp && !was.Mode.IsDir() {
		return
	}
	path := "."
	if parentPath != "" {
		path = filepath.Join(parentPath, was.name)
	}
	switch gone := errors.Is(err, fs.ErrNotExist); {
	case gone && was.staleBytecode: // an earlier check has deleted what Python put in its place
	case gone:
		d.damage = fmt.Sprintf("%.200q was deleted", path)
	case err != nil:
		d.damage = fmt.Sprintf("%.200q cannot be checked (%v)", path, err)
	case was.staleBytecode:
		d.bytecode = append(d.bytecode, path)
	case now.Inode != was.Inode || now.Mode.Type() != was.Mode.Type():
		d.damage = fmt.Sprintf("%.200q was replaced", path)
	case now.Mode != was.Mode:
		d.damage = fmt.Sprintf("%.200q has another mode", path)
	case !was.Mode.IsDir():
		d.damage = fmt.Sprintf("%.200q was changed", path)
	default:
		if err := d.compareFolder(parent, path, m, now != was.stamp || !folderTimesShowNewNames); err != nil {
			d.damage = fmt.Sprintf("%.200q cannot be checked (%v)", path, err)
		}
	}
}

func (d *differences) compareFolder(parent folder, path string, m manifest, mayHaveNewNames bool) error {
	dir, err := parent.open(m[0].name)
	if err != nil {
		return err
	}
	defer dir.close()
	var known []string
	for child := range m.children {
		if d.compareItem(dir, path, child); d.damage != "" {
			return nil
		} else if mayHaveNewNames {
			known = append(known, child[0].name)
		}
	}
	if !mayHaveNewNames {
		return nil
	}
	names, err := dir.names()
	for _, name := range names {
		if _, found := slices.BinarySearch(known, name); found {
			continue
		} else if name == bytecodeFolder || m[0].name == bytecodeFolder {
			d.bytecode = append(d.bytecode, filepath.Join(path, name))
		} else {
			d.added = append(d.added, filepath.Join(path, name))
		}
	}
	return err
}

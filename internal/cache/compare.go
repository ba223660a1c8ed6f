package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// differences says how a folder differs from its manifest. Paths are relative to the folder.
type differences struct {
	damage string   // the first change that only a new build can undo
	added  []string // new files and folders
	litter []string // what tasks have written to a bytecodeFolder, other than sound bytecode
}

// folderReplaced is the damage of an entry whose own folder is not the one that was built.
const folderReplaced = "its folder was replaced, as by a copy or a restored backup"

// describe names the gravest difference, or returns "" if there is none but litter.
func (d differences) describe() string {
	switch {
	case d.damage != "" || len(d.added) == 0:
		return d.damage
	case len(d.added) == 1:
		return fmt.Sprintf("%.200q was added", d.added[0])
	}
	return fmt.Sprintf("%.200q and %d more were added", d.added[0], len(d.added)-1)
}

// compare checks an entry against its manifest. Nearly all of a cache hit's time goes to asking the
// file system about each file, so all threads that the process may run share the folders.
func (e entry) compare() (d differences) {
	m, err := loadManifest(e.manifestFile())
	if err != nil {
		return differences{damage: fmt.Sprintf("its list of files cannot be read (%v)", err)}
	}
	root, err := workingFolder.open(string(e))
	if err != nil {
		return differences{damage: fmt.Sprintf("it cannot be opened (%v)", err)}
	}
	defer root.close()

	folders := m.appendFolders(nil, ".")
	found := make([]differences, len(folders))
	var taken atomic.Int64
	var threads sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		threads.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(folders)); i = taken.Add(1) - 1 {
				found[i].compareFolder(e, root, folders[i].path, folders[i].items)
			}
		})
	}
	threads.Wait()
	for _, one := range found {
		if one.damage != "" {
			return one
		}
		d.added, d.litter = append(d.added, one.added...), append(d.litter, one.litter...)
	}
	return d
}

// subfolder is a folder of an entry, and its part of the manifest.
type subfolder struct {
	path  string
	items manifest
}

// appendFolders appends the first item, whose path is given, and then the folders that it holds at any depth.
func (m manifest) appendFolders(folders []subfolder, path string) []subfolder {
	folders = append(folders, subfolder{path, m})
	for child := range m.children {
		if child[0].Mode.IsDir() {
			folders = child.appendFolders(folders, filepath.Join(path, child[0].name))
		}
	}
	return folders
}

// compareFolder checks a folder and the files that lie directly in it.
func (d *differences) compareFolder(e entry, root folder, path string, m manifest) {
	now, err := root.stamp(path)
	if d.compareItem(e, path, &m[0], now, err); d.damage != "" {
		return
	}
	dir, err := root.open(path)
	if err != nil {
		d.damage = fmt.Sprintf("%.200q cannot be checked (%v)", path, err)
		return
	}
	defer dir.close()
	for child := range m.children {
		was := &child[0]
		if was.Mode.IsDir() {
			continue
		}
		if now, err := dir.stamp(was.name); err != nil || now != was.stamp {
			if d.compareItem(e, filepath.Join(path, was.name), was, now, err); d.damage != "" {
				return
			}
		}
	}
	if now != m[0].stamp || !folderTimesShowNewNames {
		d.findAdded(e, dir, path, m)
	}
}

// compareItem takes the result of asking for an item's stamp. A folder's size and times may differ.
func (d *differences) compareItem(e entry, path string, was *item, now stamp, err error) {
	switch gone := errors.Is(err, fs.ErrNotExist); {
	case gone && was.staleBytecode: // an earlier check has deleted what Python put in its place
	case gone:
		d.damage = fmt.Sprintf("%.200q was deleted", path)
	case err != nil:
		d.damage = fmt.Sprintf("%.200q cannot be checked (%v)", path, err)
	case was.staleBytecode && now.Inode == was.Inode: // Python never writes in place
		d.litter = append(d.litter, path)
	case was.staleBytecode:
		d.sortOutBytecode(e, path)
	case now.Inode != was.Inode && path == ".":
		d.damage = folderReplaced
	case now.Inode != was.Inode || now.Mode.Type() != was.Mode.Type():
		d.damage = fmt.Sprintf("%.200q was replaced", path)
	case now.Mode != was.Mode:
		d.damage = fmt.Sprintf("%.200q has another mode", path)
	case was.Mode.IsDir():
	case now.Size == was.Size && now.Modified == was.Modified:
		d.damage = fmt.Sprintf("%.200q was changed, or its owner, hard links or times were", path)
	default:
		d.damage = fmt.Sprintf("%.200q was changed", path)
	}
}

// findAdded lists a folder, which is the first item of m.
func (d *differences) findAdded(e entry, dir folder, path string, m manifest) {
	names, err := dir.names()
	if err != nil {
		d.damage = fmt.Sprintf("%.200q cannot be checked (%v)", path, err)
		return
	}
	var known []string
	for child := range m.children {
		known = append(known, child[0].name)
	}
	for _, name := range names {
		if _, found := slices.BinarySearch(known, name); found {
			continue
		} else if name == bytecodeFolder || m[0].name == bytecodeFolder {
			d.sortOutBytecode(e, filepath.Join(path, name))
		} else {
			d.added = append(d.added, filepath.Join(path, name))
		}
	}
}

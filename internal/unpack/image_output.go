package unpack

import (
	"io"
	"path/filepath"
	"strings"
)

// imageOutput takes the changes that a flattener has found to be in order. No name has a symlink among its folders.
type imageOutput interface {
	folder(it item) error
	file(it item, content io.Reader) error
	symlink(it item, target string) error
	hardLink(it item, target string, bound *limits) error
	readlink(name string) (string, error)
	removeAll(folder, base string) error
	forgetTime(folder string)
}

// imageOnDisk writes an image to a tree.
type imageOnDisk struct {
	*tree
	buffer []byte
}

func (d imageOnDisk) file(it item, content io.Reader) error {
	file, err := d.create(it)
	if err != nil {
		return err
	}
	return file.fill(content, d.buffer)
}

func (d imageOnDisk) readlink(name string) (string, error) {
	target, err := d.root.Readlink(name)
	return filepath.ToSlash(target), err
}

func (d imageOnDisk) removeAll(folder, base string) error {
	parent, err := d.enter(filepath.FromSlash(folder)) // this also closes any open folder beneath it
	if err != nil {
		return err
	}
	return parent.RemoveAll(base)
}

func (d imageOnDisk) forgetTime(folder string) { delete(d.folderTimes, filepath.FromSlash(folder)) }

// dryRun writes nothing. It keeps the target of each symlink, which is all that a flattener reads back.
type dryRun map[string]string

func (dryRun) folder(item) error              { return nil }
func (dryRun) file(item, io.Reader) error     { return nil }
func (dryRun) removeAll(string, string) error { return nil }
func (dryRun) forgetTime(string)              {}

func (d dryRun) readlink(name string) (string, error) { return d[name], nil }

func (d dryRun) symlink(it item, target string) error {
	d[it.name] = strings.Clone(target)
	return nil
}

func (d dryRun) hardLink(it item, target string, _ *limits) error {
	if leadsTo, isSymlink := d[target]; isSymlink {
		d[it.name] = leadsTo
	}
	return nil
}

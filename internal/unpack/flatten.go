package unpack

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"
)

const (
	impliedMode   = 0o755 // of a folder that has no entry of its own
	ownerMayRead  = 0o400 // overlayfs and the cache's checks read a file as its owner
	maxLinksInRow = 40    // as in Linux
	maxBaseName   = 255   // as on Linux's usual file systems
)

var (
	errOutsideImage = errors.New("it leads outside the image's root; build the image again with a tool such as docker or buildah")
	errThroughLink  = errors.New("it passes through a link that leads outside the image's root; build the image again with a tool such as docker or buildah")
	errDanglingLink = errors.New("it passes through a link that leads to no folder in the image; build the image again with a tool such as docker or buildah")
)

// flattener applies an image's layers, one above the other. It keeps a model of the result, so that
// it can follow symlinks as a program inside the image would, and tell this layer's files from the lower ones'.
type flattener struct {
	out   imageOutput
	bound *limits
	root  *node
	layer int
}

// node is a name in the image.
type node struct {
	kind     byte             // a tar type: TypeDir, TypeReg, TypeSymlink, or TypeChar for all that is left out
	layer    int              // the last one with an entry at or beneath this name
	cleared  int              // the last layer that has hidden all that lower ones had beneath this name
	children map[string]*node // of a folder
}

// place is a folder of the image.
type place struct {
	*node
	name   string
	parent *place
}

func (p *place) child(base string) *place {
	return &place{p.children[base], path.Join(p.name, base), p}
}

func newFlattener(out imageOutput, bound *limits) *flattener {
	return &flattener{out: out, bound: bound, root: &node{kind: tar.TypeDir, children: map[string]*node{}}}
}

func (f *flattener) top() *place { return &place{node: f.root, name: "."} }

// apply is an image.Visitor. A file counts against the bound even if a later layer removes it.
func (f *flattener) apply(layer int, header *tar.Header, content io.Reader) error {
	f.layer = layer
	if err := f.bound.admit(uint64(max(0, header.Size))); err != nil || header.Typeflag == tar.TypeXGlobalHeader {
		return err
	}
	if err := f.applyEntry(header, content); err != nil {
		return entryError(header.Name, err)
	}
	return nil
}

func (f *flattener) applyEntry(header *tar.Header, content io.Reader) error {
	folders, base, err := splitImageName(header.Name)
	switch {
	case err != nil:
		return err
	case base == "." && header.Typeflag == tar.TypeDir:
		return nil // the root keeps its own mode
	case base == ".":
		return errOutsideImage
	case strings.HasPrefix(base, whiteoutPrefix):
		return f.whiteout(folders, base, header.ModTime)
	}
	parent, err := f.makeFolders(folders, header.ModTime)
	if err != nil {
		return err
	}
	it := item{name: path.Join(parent.name, base), mode: fs.FileMode(header.Mode).Perm(), hasMode: true, modified: header.ModTime}
	switch header.Typeflag {
	case tar.TypeDir:
		if header.FileInfo().Mode()&fs.ModeSticky != 0 { // some programs refuse a /tmp without it
			it.mode |= fs.ModeSticky
		}
		return f.folder(parent, it)
	case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
		return f.file(parent, it, content)
	case tar.TypeSymlink:
		return f.symlink(parent, it, header.Linkname)
	case tar.TypeLink:
		return f.hardLink(parent, it, header.Linkname)
	case tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
		return f.claim(parent, base, tar.TypeChar)
	}
	return fmt.Errorf("its tar type %q is not supported; build the image again with a tool such as docker or buildah", header.Typeflag)
}

// splitImageName takes a name as relative to the image's root, whether or not it begins with a slash.
// It goes by Linux's rules on any system, since an image may be measured on Windows.
func splitImageName(name string) (folders []string, base string, err error) {
	if len(name) > maxPath {
		return nil, "", errLongName
	}
	parts := strings.Split(path.Clean("./"+name), "/")
	if parts[0] == ".." {
		return nil, "", errOutsideImage
	}
	return parts[:len(parts)-1], parts[len(parts)-1], nil
}

// claim removes what has a name, and notes a new node there. The caller makes it on the disk.
func (f *flattener) claim(parent *place, base string, kind byte) error {
	if len(base) > maxBaseName {
		return fmt.Errorf("a part of its name is longer than %d bytes; shorten it", maxBaseName)
	} else if len(parent.name)+1+len(base) > maxPath { // a symlink on the way can make it longer than the entry's own
		return errLongName
	}
	if err := f.remove(parent, base); err != nil {
		return err
	}
	n := &node{kind: kind}
	if kind == tar.TypeDir {
		n.children = map[string]*node{}
	}
	parent.children[strings.Clone(base)] = n // a copy, which does not keep the entry's whole name in memory
	f.touch(parent.child(base))
	return nil
}

// touch marks a name and its folders as this layer's own.
func (f *flattener) touch(p *place) {
	for ; p != nil; p = p.parent {
		p.layer = f.layer
	}
}

func (f *flattener) remove(parent *place, base string) error {
	if parent.children[base] == nil {
		return nil
	}
	f.forgetTimes(parent.child(base))
	delete(parent.children, base)
	return f.out.removeAll(parent.name, base)
}

// forgetTimes keeps the time of a removed folder from going to another, should a symlink take its parent's name.
func (f *flattener) forgetTimes(p *place) {
	f.out.forgetTime(p.name)
	for base, n := range p.children {
		if n.kind == tar.TypeDir {
			f.forgetTimes(p.child(base))
		}
	}
}

// folder keeps what lower layers have in a folder of that name. Anything else there gives way, a symlink too.
func (f *flattener) folder(parent *place, it item) error {
	base := path.Base(it.name)
	if old := parent.child(base); old.node != nil && old.kind == tar.TypeDir {
		f.touch(old)
	} else if err := f.claim(parent, base, tar.TypeDir); err != nil {
		return err
	}
	return f.out.folder(it)
}

func (f *flattener) file(parent *place, it item, content io.Reader) error {
	if err := f.claim(parent, path.Base(it.name), tar.TypeReg); err != nil {
		return err
	}
	it.mode |= ownerMayRead
	return f.out.file(it, content)
}

func (f *flattener) symlink(parent *place, it item, target string) error {
	if target == "" || len(target) >= maxPath {
		return fmt.Errorf("it is a link whose target has %d bytes, and Linux allows 1 to %d; build the image again", len(target), maxPath-1)
	}
	if err := f.claim(parent, path.Base(it.name), tar.TypeSymlink); err != nil {
		return err
	}
	return f.out.symlink(it, target)
}

func (f *flattener) hardLink(parent *place, it item, target string) error {
	folders, base, err := splitImageName(target)
	if err != nil {
		return err
	}
	from, err := f.findFolder(folders)
	if err != nil {
		return err
	}
	if from == nil || from.children[base] == nil || from.children[base].kind == tar.TypeDir {
		return fmt.Errorf("it is a hard link to %.200q, which is no file of the image; build the image again", target)
	}
	original := from.child(base)
	if original.name == it.name { // tar stores a file that is named twice as a link to itself
		f.touch(original)
		return nil
	}
	if err := f.claim(parent, path.Base(it.name), original.kind); err != nil || original.kind == tar.TypeChar {
		return err
	}
	return f.out.hardLink(it, original.name, f.bound)
}

// makeFolders returns the folder with this path, and makes what is missing of it.
func (f *flattener) makeFolders(folders []string, modified time.Time) (at *place, err error) {
	at = f.top()
	for _, base := range folders {
		switch old := at.children[base]; {
		case old != nil && (old.kind == tar.TypeDir || old.kind == tar.TypeSymlink):
			at, err = f.descend(at, base, new(0))
		case old != nil && old.layer == f.layer:
			return nil, fmt.Errorf("its layer has %.200q as a file, not a folder; build the image again", base)
		default:
			at, err = f.implyFolder(at, base, modified)
		}
		if err != nil {
			return nil, err
		}
	}
	return at, nil
}

// implyFolder makes a folder that has no entry of its own. It counts as one, or a few long names could make millions.
func (f *flattener) implyFolder(parent *place, base string, modified time.Time) (*place, error) {
	if strings.HasPrefix(base, whiteoutPrefix) && path.Join(parent.name, base) != aufsLinks {
		return nil, errors.New("it lies beneath a whiteout; build the image again")
	}
	err := f.bound.admit(0)
	if err == nil {
		err = f.folder(parent, item{path.Join(parent.name, base), impliedMode, true, modified})
	}
	return parent.child(base), err
}

// findFolder returns nil if the image has no folder with this path.
func (f *flattener) findFolder(folders []string) (at *place, err error) {
	at = f.top()
	for _, base := range folders {
		if n := at.children[base]; n == nil || n.kind != tar.TypeDir && n.kind != tar.TypeSymlink {
			return nil, nil
		} else if at, err = f.descend(at, base, new(0)); errors.Is(err, errDanglingLink) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	return at, nil
}

// descend goes one name down. It follows a symlink only to a folder that the image has, and takes an
// absolute target from the image's root: so /var/run leads to the image's /run, and a link to a host's folder nowhere.
func (f *flattener) descend(from *place, base string, links *int) (*place, error) {
	next := from.child(base)
	switch {
	case base == "" || base == ".":
		return from, nil
	case base == ".." && from.parent == nil:
		return nil, errThroughLink
	case base == "..":
		return from.parent, nil
	case next.node != nil && next.kind == tar.TypeDir:
		return next, nil
	case next.node == nil || next.kind != tar.TypeSymlink || *links == maxLinksInRow:
		return nil, errDanglingLink
	}
	*links++
	target, err := f.out.readlink(next.name)
	if err != nil {
		return nil, err
	}
	if path.IsAbs(target) {
		from = f.top()
	}
	for base := range strings.SplitSeq(target, "/") {
		if from, err = f.descend(from, base, links); err != nil {
			return nil, err
		}
	}
	return from, nil
}

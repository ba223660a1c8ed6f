package unpack

import (
	"archive/tar"
	"strings"
	"time"
)

// An entry named whiteoutPrefix+NAME hides NAME of the lower layers. One named opaqueMarker hides
// all that they have in its folder. Neither hides anything of its own layer, before it or after it.
const whiteoutPrefix, opaqueMarker = ".wh.", ".wh..wh..opq"

// aufsLinks is a folder in the layers of Docker's old AUFS driver. Other entries are hard links to its files, but it is no part of the image.
const aufsLinks = ".wh..wh.plnk"

// finish must follow the last layer.
func (f *flattener) finish() error { return f.remove(f.top(), aufsLinks) }

func (f *flattener) whiteout(folders []string, base string, modified time.Time) error {
	hidden := strings.TrimPrefix(base, whiteoutPrefix)
	switch {
	case hidden == "" || hidden == "." || hidden == "..":
		return errOutsideImage
	case f.isReplaced(folders):
		return nil
	case base == opaqueMarker:
		return f.makeOpaque(folders, modified)
	}
	parent, err := f.findFolder(folders)
	if parent == nil {
		return err
	}
	return f.hide(parent, hidden)
}

// isReplaced reports whether this layer has put a file or a symlink in the place of one of these folders. Some tools
// still write whiteouts for what the folder held, and those must not reach the symlink's target.
func (f *flattener) isReplaced(folders []string) bool {
	at := f.root
	for _, base := range folders {
		if at = at.children[base]; at == nil {
			return false
		} else if at.kind != tar.TypeDir {
			return at.layer == f.layer
		}
	}
	return false
}

// makeOpaque takes the marker as proof that this layer has a folder here, though the folder's own entry may come later.
func (f *flattener) makeOpaque(folders []string, modified time.Time) error {
	if len(folders) == 0 {
		return f.hideChildren(f.top())
	}
	above, base := folders[:len(folders)-1], folders[len(folders)-1]
	parent, err := f.makeFolders(above, modified)
	if err != nil {
		return err
	}
	folder := parent.child(base)
	if folder.node == nil || folder.kind != tar.TypeDir {
		_, err = f.implyFolder(parent, base, modified)
		return err
	}
	f.touch(folder)
	return f.hideChildren(folder)
}

// hide removes what lower layers have at and beneath a name.
func (f *flattener) hide(parent *place, base string) error {
	if old := parent.child(base); old.node != nil && old.layer == f.layer {
		return f.hideChildren(old)
	}
	return f.remove(parent, base)
}

func (f *flattener) hideChildren(folder *place) error {
	if folder.cleared == f.layer { // or many markers in a large folder would take hours
		return nil
	}
	folder.cleared = f.layer
	for base := range folder.children {
		if err := f.hide(folder, base); err != nil {
			return err
		}
	}
	return nil
}

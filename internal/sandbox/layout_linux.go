package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"allot/internal/fspath"
)

const (
	readOnly = unix.MOUNT_ATTR_RDONLY
	writable = 0
)

// piece is one mount of a root.
type piece struct {
	path   string
	source *os.File // nil for a new, empty folder, which is read-only in the end
	isFile bool
	// optional pieces are left out if the image has no place for them.
	optional bool
}

// layout is all that goes into a root.
type layout struct {
	pieces []piece
	links  []fspath.Link
	err    error
}

// pick adds a file or folder of the host at another path. It leaves out one that is missing or out of this user's reach.
func (l *layout) pick(from, to string, attributes uint64) {
	info, err := os.Stat(from)
	if err != nil {
		return
	}
	fd, err := unix.OpenTree(unix.AT_FDCWD, from, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err == nil {
		// A private mount does not get the host's later ones, which would be writable.
		change := unix.MountAttr{Attr_set: attributes | unix.MOUNT_ATTR_NOSUID, Propagation: unix.MS_PRIVATE}
		err = unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &change)
	}
	if err != nil {
		l.err = cmp.Or(l.err, fmt.Errorf("mount of %s: %w", to, err))
		return
	}
	l.pieces = append(l.pieces, piece{path: to, source: os.NewFile(uintptr(fd), to), isFile: !info.IsDir()})
}

// show adds files of the host under their own paths, with the links that lead to them.
func (l *layout) show(attributes uint64, paths ...string) {
	for _, path := range paths {
		real, links := fspath.Trace(path)
		switch l.links = append(l.links, links...); {
		case real == "/":
			l.show(attributes, slices.DeleteFunc(glob("/*"), func(top string) bool { return slices.Contains(ownFolders, top) })...)
		case !fspath.Within("/proc", real) && (attributes == writable || !l.shows(real)):
			l.pick(real, real, attributes)
		}
	}
}

// ownFolders do not come with "/". The root makes its own, or leaves out the host's sockets.
var ownFolders = []string{"/dev", "/proc", "/run", "/sys", "/tmp"}

// shows reports whether a path is one of the pieces already.
func (l *layout) shows(path string) bool {
	return slices.ContainsFunc(l.pieces, func(p piece) bool { return p.path == path })
}

// holds reports whether a path lies in a folder of the host that the root has.
func (l *layout) holds(path string) bool {
	return slices.ContainsFunc(l.pieces, func(p piece) bool { return p.source != nil && fspath.Within(p.path, path) })
}

// hide covers the hidden paths that lie inside a piece.
func (l *layout) hide(paths []string) {
	for _, path := range fspath.RealPaths(paths...) {
		if info, err := os.Stat(path); err != nil || l.shows(path) || !l.holds(path) {
			continue
		} else if info.IsDir() {
			l.pieces = append(l.pieces, piece{path: path})
		} else { // a device that cannot be opened
			l.pick(os.DevNull, path, readOnly|unix.MOUNT_ATTR_NODEV)
		}
	}
}

func (l *layout) addDevices(p Policy) {
	l.pieces = append(l.pieces, piece{path: "/dev"})
	for _, device := range p.devices() {
		l.pick(device, device, readOnly) // which keeps its mode as it is, and still lets it be written to
	}
	if p.Restricts && !slices.Contains(p.Write, "/dev/shm") {
		l.pick(sharedMemoryDir, "/dev/shm", writable)
	} else {
		l.pick("/dev/shm", "/dev/shm", writable)
	}
	l.links = append(l.links, fspath.Link{Path: "/dev/fd", Target: "/proc/self/fd"}, fspath.Link{Path: "/dev/stdin", Target: "fd/0"}, fspath.Link{Path: "/dev/stdout", Target: "fd/1"},
		fspath.Link{Path: "/dev/stderr", Target: "fd/2"}, fspath.Link{Path: "/dev/ptmx", Target: "pts/ptmx"})
}

// addForImage adds what an image needs of the host.
func (l *layout) addForImage(p Policy) {
	first := len(l.pieces)
	for _, path := range networkFiles {
		l.pick(path, path, readOnly)
	}
	for _, path := range p.drivers() {
		l.pick(path, filepath.Join(DriverDir, filepath.Base(path)), readOnly)
	}
	if p.GPU {
		for _, path := range driverFiles {
			l.pick(path, path, readOnly)
		}
	}
	for i := range l.pieces[first:] {
		l.pieces[first+i].optional = true
	}
}

// addTemp makes the task's temporary folder the root's /tmp.
func (l *layout) addTemp(p Policy) {
	temp, err := makeOwnFolder(p.Scratch, TempDir)
	if l.err = cmp.Or(l.err, err); err == nil {
		defer temp.Close()
		l.pick(threadFDPath(temp), "/tmp", writable)
	}
}

// collect picks up all that a root needs of the host, in the order in which it must be mounted.
func (l *layout) collect(p Policy, image Image) {
	l.show(writable, p.Write...)
	l.show(readOnly, p.Read...)
	if image.Dir == "" {
		l.show(readOnly, slices.Concat(systemFolders, networkFiles, p.drivers())...)
	}
	l.hide(p.Hidden)
	for _, frame := range fspath.RealPaths(p.Frames...) {
		if !l.holds(frame) {
			l.pieces = append(l.pieces, piece{path: frame})
		}
	}
	if image.Dir != "" {
		l.addForImage(p)
	} else if !l.shows("/tmp") && p.Scratch != "" {
		l.addTemp(p)
	}
	l.addDevices(p)
	if p.Restricts { // so that the host's own folder shows again in /sys
		l.err = cmp.Or(l.err, unix.Unmount(sharedMemoryDir, unix.MNT_DETACH))
	}
	l.pick("/sys", "/sys", readOnly)
	for _, route := range p.Routes {
		_, links := fspath.Trace(route)
		l.links = append(l.links, links...)
	}
	// Outer folders go first. /proc comes last, since its links lead out of any root.
	slices.SortStableFunc(l.pieces, func(a, b piece) int { return len(a.path) - len(b.path) })
	l.pick("/proc", "/proc", writable)
}

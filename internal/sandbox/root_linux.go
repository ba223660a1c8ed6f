package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A root is built in three parts. First the host's files are picked up as detached mounts. Then the thread
// moves into the empty root, and lets go of the host's. Only then are the mounts put in place, so that no link
// in an image or in the temporary folder can lead one out of the root.

// These are places to mount on for a moment. Every host has them, and no task's folder lies in them, as it may in /dev/shm.
const (
	sharedMemoryDir = "/sys/kernel"
	buildingSite    = "/sys/fs"
)

// makeOwnFolder opens a folder beneath one that programs can write to. It follows no link out of there.
func makeOwnFolder(parent, name string) (*os.File, error) {
	root, err := os.OpenRoot(parent)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := root.MkdirAll(name, 0o700); err != nil {
		return nil, err
	}
	return root.Open(name)
}

func threadFDPath(file *os.File) string { return fmt.Sprint("/proc/thread-self/fd/", file.Fd()) }

func mountSharedMemory() error { return mountNew("tmpfs", sharedMemoryDir, "mode=1777") }

func mountNew(kind, path, options string) error {
	if err := unix.Mount("allot", path, kind, unix.MS_NOSUID, options); err != nil {
		return fmt.Errorf("mount of %s: %w", kind, err)
	}
	return nil
}

// buildRoot replaces the root of the calling thread, which must have a mount namespace of its own.
func buildRoot(p Policy, image Image) error {
	l := &layout{}
	defer func() {
		for _, piece := range l.pieces {
			piece.source.Close()
		}
	}()
	l.collect(p, image)
	if l.err != nil {
		return l.err
	}
	if err := enterRoot(p, image); err != nil {
		return err
	}
	if image.Dir == "" {
		return l.assemble("/")
	}
	furnishImage()
	return l.assemble()
}

func enterRoot(p Policy, image Image) (err error) {
	if image.Dir == "" {
		err = mountNew("tmpfs", buildingSite, "mode=755")
	} else {
		err = mountImage(p, image)
	}
	if err == nil {
		err = unix.Chdir(buildingSite)
	}
	if err == nil {
		err = os.NewSyscallError("pivot_root", unix.PivotRoot(".", "."))
	}
	if err == nil { // the host's root now lies over the new one
		err = os.NewSyscallError("umount", unix.Unmount(".", unix.MNT_DETACH))
	}
	return err
}

// assemble puts the pieces in place. It then makes the empty folders read-only, and those in frozen too.
func (l *layout) assemble(frozen ...string) error {
	last := len(l.pieces) - 1
	for i, p := range l.pieces {
		if i == last {
			l.addLinksAndTerminals()
		}
		if err := p.attach(); err != nil && !p.optional {
			return fmt.Errorf("mount on %s: %w", p.path, err)
		} else if p.source == nil {
			frozen = append(frozen, p.path)
		}
	}
	for _, path := range frozen {
		if err := unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_set: readOnly}); err != nil {
			return fmt.Errorf("mount on %s: %w", path, err)
		}
	}
	return nil
}

// addLinksAndTerminals ignores errors: a link may have come with its folder, and programs can do without a terminal.
func (l *layout) addLinksAndTerminals() {
	for _, link := range l.links {
		if os.MkdirAll(filepath.Dir(link.Path), 0o755) == nil {
			_ = os.Symlink(link.Target, link.Path)
		}
	}
	if os.Mkdir("/dev/pts", 0o755) == nil {
		_ = mountNew("devpts", "/dev/pts", "newinstance,ptmxmode=0666")
	}
}

func (p piece) attach() error {
	var err error
	if !p.isFile {
		err = os.MkdirAll(p.path, 0o755)
	} else if _, missing := os.Lstat(p.path); missing != nil {
		err = cmp.Or(os.MkdirAll(filepath.Dir(p.path), 0o755), unix.Mknod(p.path, unix.S_IFREG|0o644, 0))
	}
	switch {
	case err != nil:
		return err
	case p.source == nil:
		return mountNew("tmpfs", p.path, "mode=755")
	case p.isFile: // over a link, if the image has one there
		return unix.MoveMount(int(p.source.Fd()), "", unix.AT_FDCWD, p.path, unix.MOVE_MOUNT_F_EMPTY_PATH)
	}
	return unix.MoveMount(int(p.source.Fd()), "", unix.AT_FDCWD, p.path, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS)
}

package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"allot/internal/fspath"
	"allot/internal/image"
)

// mountImage mounts an image on the building site, with a layer above it that takes all writes.
func mountImage(p Policy, img Image) error {
	parent, name := img.Dir, image.RootDir
	if inSlot, ok := fspath.NameIn(p.Slot, img.Dir); ok { // where a step may have put a link
		parent, name = p.Slot, filepath.Join(inSlot, name)
	}
	lower, err := os.OpenInRoot(parent, name)
	if err != nil {
		return err
	}
	defer lower.Close()
	err = mountOverlay(lower, p.Scratch, overlayOf(p, img))
	// NFS and overlayfs itself cannot hold the upper layer. It then goes into memory, for this run alone.
	if errors.Is(err, unix.EINVAL) && mountOverlayInMemory(lower) == nil {
		fmt.Fprintf(os.Stderr, "allot: the task's disk cannot keep what a step writes to its image (%v), so a restart loses that\n", err)
		return nil
	}
	return err
}

func mountOverlayInMemory(lower *os.File) error {
	if err := mountNew("tmpfs", buildingSite, "mode=700"); err != nil {
		return err
	}
	return mountOverlay(lower, buildingSite, ".")
}

// tryOverlay mounts an empty image.
func tryOverlay() error {
	if err := mountSharedMemory(); err != nil {
		return err
	}
	lower, err := os.Open(sharedMemoryDir)
	if err != nil {
		return err
	}
	defer lower.Close()
	return mountOverlayInMemory(lower)
}

// overlayOf returns the folder in Policy.Scratch for what steps write to an image. It removes what they
// wrote to another version, whose changed files would hide the new ones.
func overlayOf(p Policy, img Image) string {
	name := filepath.Join(OverlayDir, img.Name+"_"+img.Version)
	scratch, err := os.OpenRoot(p.Scratch)
	if err != nil {
		return name // mounting fails too, and says why
	}
	defer scratch.Close()
	versions, _ := fs.Glob(scratch.FS(), filepath.Join(OverlayDir, img.Name+"_*"))
	if img.Version == "" && len(versions) > 0 { // the cache has failed since the last run
		return versions[0]
	}
	for _, other := range versions {
		if other != name && scratch.RemoveAll(other) == nil {
			fmt.Fprintln(os.Stderr, "allot: the image has changed since the last run, so what steps wrote inside it is dropped")
		}
	}
	return name
}

func mountOverlay(lower *os.File, parent, name string) error {
	upper, err := makeOwnFolder(parent, filepath.Join(name, "upper"))
	if err != nil {
		return err
	}
	defer upper.Close()
	work, err := makeOwnFolder(parent, filepath.Join(name, "work"))
	if err != nil {
		return err
	}
	defer work.Close()
	// Overlayfs makes work/work with no rights at all, and the client could then not empty the slot.
	defer func() { _ = unix.Fchmodat(int(work.Fd()), "work", 0o700, 0) }()
	return mountNew("overlay", buildingSite, fmt.Sprintf("userxattr,lowerdir=%s,upperdir=%s,workdir=%s",
		threadFDPath(lower), threadFDPath(upper), threadFDPath(work)))
}

// furnishImage adds what programs expect of any root. The thread must be inside it. If that fails, most programs still run.
func furnishImage() {
	_ = os.Chmod("/", 0o755)
	_ = os.Mkdir("/tmp", 0o777)
	_ = os.MkdirAll(ImageHome, 0o700)
	_ = os.MkdirAll("/etc", 0o755)
	// Open MPI and PyTorch ask for the user's name.
	addEntry("/etc/passwd", os.Geteuid(), fmt.Sprintf("allot:x:%d:%d::%s:/bin/sh", os.Geteuid(), os.Getegid(), ImageHome))
	addEntry("/etc/group", os.Getegid(), fmt.Sprintf("allot:x:%d:", os.Getegid()))
}

// addEntry adds a line to a list of users or groups, unless one has this id.
func addEntry(path string, id int, entry string) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > 1<<20) {
		return
	}
	data, _ := os.ReadFile(path)
	lines := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
	for _, line := range lines {
		if fields := strings.Split(line, ":"); len(fields) > 2 && fields[2] == fmt.Sprint(id) {
			return
		}
	}
	_ = os.WriteFile(path, []byte(strings.Join(append(lines, entry, ""), "\n")), 0o644)
}

package rehearsal

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const programEnding = ""

// allotFlags chooses the confinement that a volunteer with no root gets.
var allotFlags = []string{"--allot-confine", "signals"}

// bareEnvironment is what a client that runs as a service passes on. Its home cannot be written.
func bareEnvironment(s *scratch, hostFolders []string) []string {
	var path []string
	for _, folder := range hostFolders {
		path = append(path, filepath.Join(folder, "bin"))
	}
	return []string{
		"PATH=" + strings.Join(append(path, "/usr/bin", "/bin"), ":"), "HOME=/nonexistent", "TMPDIR=" + s.temp(),
		"LD_LIBRARY_PATH=../../" + projectFolder + ":.:../..",
	}
}

const nobody = 65534

// handOver gives the folder to a user with no rights if this is root, since a volunteer's client has none.
// It reports whether the task is left to run as root, because that user could not reach its files.
func (s *scratch) handOver(hostFolders []string) (staysRoot bool) {
	if os.Geteuid() != 0 {
		return false
	}
	if slices.ContainsFunc(append(hostFolders, filepath.Dir(s.root)), isClosedToOthers) {
		return true
	}
	if filepath.WalkDir(s.root, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }) != nil {
		return true
	}
	s.user = nobody
	return false
}

func isClosedToOthers(folder string) bool {
	info, err := os.Stat(folder)
	return err != nil || info.Mode()&0o001 == 0 || folder != "/" && isClosedToOthers(filepath.Dir(folder))
}

// isImage is false for the root that the sandbox makes of the host's folders, which is a tmpfs.
func (r ownRoot) isImage() bool {
	var disk unix.Statfs_t
	return unix.Statfs(r.at("/"), &disk) == nil && disk.Type != unix.TMPFS_MAGIC
}

// isReadOnly takes a path that is there. It does not follow a link at its end, which would lead into our own root.
func (r ownRoot) isReadOnly(path string) bool {
	file, err := unix.Open(r.at(path), unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(file) }()
	var disk unix.Statfs_t
	return unix.Fstatfs(file, &disk) == nil && disk.Flags&unix.ST_RDONLY != 0
}

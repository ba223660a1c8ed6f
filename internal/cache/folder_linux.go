package cache

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// A folder's times change whenever a name in it comes or goes.
const folderTimesShowNewNames = true

// folder is an open folder. Looking up a name in it is about twice as fast as looking up a whole path.
type folder struct{ fd int }

// workingFolder takes whole paths as names. It must not be closed.
var workingFolder = folder{unix.AT_FDCWD}

func (f folder) open(name string) (folder, error) {
	fd, err := unix.Openat(f.fd, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err == unix.EINTR {
		return f.open(name)
	}
	return folder{fd}, err
}

func (f folder) close() { _ = unix.Close(f.fd) }

// names may be called once.
func (f folder) names() (names []string, err error) {
	buffer := make([]byte, 8<<10)
	for {
		n, err := unix.ReadDirent(f.fd, buffer)
		if err == unix.EINTR {
			continue
		} else if err != nil || n == 0 {
			return names, os.NewSyscallError("getdents", err)
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}

// stamp does not follow a link.
func (f folder) stamp(name string) (stamp, error) {
	var st unix.Stat_t
	err := unix.Fstatat(f.fd, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	if err == unix.EINTR {
		return f.stamp(name)
	}
	mode := fs.FileMode(st.Mode) & fs.ModePerm
	if kind := st.Mode & unix.S_IFMT; kind == unix.S_IFDIR {
		mode |= fs.ModeDir
	} else if kind != unix.S_IFREG {
		mode |= fs.ModeIrregular
	}
	return stamp{Inode: st.Ino, Size: st.Size, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano(), Mode: mode}, err
}

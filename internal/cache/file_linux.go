package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"allot/internal/proc"
)

// identity changes whenever the content may have. No program can set ctime back.
func identity(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	st := info.Sys().(*syscall.Stat_t)
	return fmt.Sprint(st.Dev, st.Ino, st.Size, st.Mtim.Nano(), st.Ctim.Nano()), nil
}

// birthTime is when a file was made, or 0 if the file system or the kernel does not tell.
func birthTime(path string) int64 {
	var st unix.Statx_t
	if !proc.MayStatx() || unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BTIME, &st) != nil || st.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return time.Unix(st.Btime.Sec, int64(st.Btime.Nsec)).UnixNano()
}

// spaceTaken shares a file's blocks among its hard links. Some file systems
// count blocks only once they are written, hence the size.
func spaceTaken(info fs.FileInfo) uint64 {
	st := info.Sys().(*syscall.Stat_t)
	space := uint64(max(st.Blocks*512, st.Size))
	if info.IsDir() {
		return space
	}
	return space / max(1, uint64(st.Nlink))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

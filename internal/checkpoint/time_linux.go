package checkpoint

import (
	"os"
	"syscall"
	"time"
)

// changedAt is the time of a file's last write or rename.
func changedAt(info os.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}

package checkpoint

import (
	"os"
	"time"
)

// changedAt knows nothing of renames here.
func changedAt(info os.FileInfo) time.Time { return info.ModTime() }

package diagnose

import (
	"os"
	"time"
)

// accessTime is not known here: Windows may note a reading an hour late, or never.
func accessTime(string, os.FileInfo) (at time.Time, known bool) { return at, false }

func isUnread(string) bool { return false }

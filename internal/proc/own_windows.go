package proc

import (
	"time"

	"golang.org/x/sys/windows"
)

// OwnCPU returns the CPU time of this process.
func OwnCPU() time.Duration {
	var created, ended, kernel, user windows.Filetime
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &ended, &kernel, &user) // cannot fail for ourselves
	return fileTimeSpan(kernel) + fileTimeSpan(user)
}

func fileTimeSpan(t windows.Filetime) time.Duration {
	return time.Duration(int64(t.HighDateTime)<<32|int64(t.LowDateTime)) * 100 * time.Nanosecond
}

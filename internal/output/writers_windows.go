package output

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// MarkWriter has nothing to do, since Windows knows who has a file open.
func MarkWriter(*os.File) {}

func hasWriter(path string) bool {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return false
	}
	file, err := windows.CreateFile(name, windows.GENERIC_READ, windows.FILE_SHARE_READ, nil, windows.OPEN_EXISTING, 0, 0)
	if err == nil {
		_ = windows.CloseHandle(file)
	}
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}

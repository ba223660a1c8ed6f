package atomicfile

import "os"

// WasRead reports whether anybody has read the file since it was written. Linux notes the first read after
// a write even under its default, relatime. A file system that keeps no access times always gives false.
func WasRead(path string) bool {
	info, err := os.Stat(path)
	return err == nil && accessTime(info).After(info.ModTime())
}

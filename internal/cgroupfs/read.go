// Package cgroupfs finds the folder of a process's cgroup, and reads its files.
package cgroupfs

import (
	"os"
	"path"
	"strconv"
	"strings"
)

// Read returns the text of one of a cgroup's files, or "" if this kernel or cgroup has none.
func Read(dir, name string) string {
	data, _ := os.ReadFile(path.Join(dir, name))
	return strings.TrimSpace(string(data))
}

// Keys reads a file of "key value" lines.
func Keys(dir, name string) map[string]uint64 {
	values := map[string]uint64{}
	for line := range strings.Lines(Read(dir, name)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		values[key], _ = strconv.ParseUint(value, 10, 64)
	}
	return values
}

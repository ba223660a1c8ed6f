package drm

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// text returns a small file's content. A file that is missing or unreadable, or in no folder, has none.
func text(dir, name string) string {
	if dir == "" {
		return ""
	}
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(string(data))
}

// number returns the value in the first of these files that holds one.
func number(dir string, names ...string) (value uint64, ok bool) {
	for _, name := range names {
		if value, err := strconv.ParseUint(text(dir, name), 10, 63); err == nil {
			return value, true
		}
	}
	return 0, false
}

// pairs reads lines that each hold a key, the separator and a value.
func pairs(text, separator string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		if key, value, ok := strings.Cut(line, separator); ok {
			found[key] = strings.TrimSpace(value)
		}
	}
	return found
}

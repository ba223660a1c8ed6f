package slotnames

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// AnyNumber stands in a claim for a macro such as ${unit}. No real name can hold it.
const AnyNumber = "\x00"

// template is a claim with AnyNumber in it.
type template struct {
	owner Owner
	path  *regexp.Regexp
}

// numbered matches what a name becomes with any numbers. With no card, ${gpu} is -1 and
// ${boinc_gpu} stays as the stock wrapper leaves it.
func numbered(name string) *regexp.Regexp {
	const number = `(?:\d+(?:\.\d+)?|-1|(?i:\$GPU_DEVICE_NUM))`
	// A byte that is not UTF-8 matches as the replacement character.
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(string([]rune(name))), AnyNumber, number) + "$")
}

// Existing lists the names that a claim stands for, of those that are there.
func (claim Claim) Existing() []string {
	start, names := begin(".", claim.Name)
	paths := []string{start}
	for _, name := range names {
		paths = existingIn(paths, name)
	}
	return paths
}

func existingIn(dirs []string, name string) (paths []string) {
	pattern := numbered(name)
	for _, dir := range dirs {
		// Join would take a ".." back over a symlink.
		dir = strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator)
		if !strings.Contains(name, AnyNumber) {
			if _, err := os.Lstat(dir + name); err == nil {
				paths = append(paths, dir+name)
			}
			continue
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if pattern.MatchString(entry.Name()) {
				paths = append(paths, dir+entry.Name())
			}
		}
	}
	return paths
}

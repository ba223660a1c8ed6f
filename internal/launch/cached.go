package launch

import (
	"path/filepath"
	"strings"

	"allot/internal/fspath"
)

// throughCache turns a path that leads into a cached folder into that folder's real path. It is for
// Windows, where the slot has no link to the folder. A word that is only the folder's name may be any
// text, so it must be written as a path: "env/" or "./env".
func (s Setting) throughCache(word string, wanted func(path string) bool) string {
	for into, dir := range s.Unpacked {
		rest, inside := fspath.NameIn(into, word)
		if !inside || !strings.ContainsAny(word, `/\`) || fspath.Exists(into) {
			continue
		}
		if path := filepath.Join(dir, rest); wanted(path) {
			return path
		}
	}
	return word
}

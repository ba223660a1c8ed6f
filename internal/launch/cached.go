package launch

import (
	"os"
	"path/filepath"
	"strings"
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// throughCache turns a path that leads into a cached folder into that folder's real path. It is for
// Windows, where the slot has no link to the folder. A word that is only the folder's name may be any
// text, so it must be written as a path: "env/" or "./env".
func (s Setting) throughCache(word string, wanted func(path string) bool) string {
	for into, dir := range s.Unpacked {
		rest, err := filepath.Rel(into, word)
		if err != nil || !filepath.IsLocal(rest) || !strings.ContainsAny(word, `/\`) || exists(into) {
			continue
		}
		if path := filepath.Join(dir, rest); wanted(path) {
			return path
		}
	}
	return word
}

package archives

import (
	"os"
	"path/filepath"
)

// linkIntoSlot lets a job say "env/bin/python" whether or not env is cached. The client does not
// follow the link when it cleans up. A folder of the user's own under that name is left alone, and
// ${dir:NAME} works either way.
func linkIntoSlot(dir, name string) {
	if _, err := os.Readlink(name); err == nil {
		_ = os.Remove(name)
	}
	_ = os.MkdirAll(filepath.Dir(name), 0o777)
	_ = os.Symlink(dir, name)
}

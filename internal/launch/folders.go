package launch

import (
	"os"
	"path/filepath"

	"allot/internal/proc"
)

// The path of a Unix socket may have 107 bytes, and programs make sockets in both of these folders.
// If a folder's own path is longer than this, they are given a shorter way to it.
const (
	longestTemp = 50 // Python adds 32 bytes, and Open MPI the host's name
	// A program may store its home's path, and the shorter way ends with this run. So it is kept for the worst cases.
	longestHome = 75
)

// replaceFolder points a variable to a folder of the task, unless dir can be written to. It does so only
// where it must, since what is in the slot counts toward the task's disk bound.
func (s Setting) replaceFolder(e environment, variable, dir, name string, longest int) {
	substitute := filepath.Join(s.Scratch, name)
	if proc.Writable(dir) || os.MkdirAll(substitute, 0o700) != nil {
		return
	}
	if len(substitute) > longest {
		substitute = shortPath(s.Terms.Folders.Slot, substitute)
	}
	e[variable] = substitute
}

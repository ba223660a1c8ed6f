package launch

import (
	"os"
	"path/filepath"

	"allot/internal/proc"
)

// Programs make Unix sockets in their temporary folder and their home. If a folder's own path is too long for that, they
// are given a shorter way to it. A program may store its home's path, and that way ends with this run, so it is kept for the worst cases.
const longestHome = 75

const homeDir = "allot_home"

// Home is the home folder of sandboxed programs.
func (s Setting) Home() string { return filepath.Join(s.Scratch, homeDir) }

// hostFolderVariables name folders and sockets of the user's, which a sandboxed program cannot reach.
var hostFolderVariables = []string{
	"TMP", "TEMP", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS",
}

// useSandboxFolders gives a sandboxed program a temporary folder and a home that it can write to.
func (s Setting) useSandboxFolders(e environment, cleared bool) {
	for _, name := range hostFolderVariables {
		delete(e, name)
	}
	e[tempVariable] = s.Box.Temp()
	if !cleared {
		e[homeVariable] = s.Home()
	}
}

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

// Package sandbox keeps programs from what is not their task's, and gives them an image as their root.
//
// It has two layers, and uses each where the host allows it. In a mount namespace, a program sees a root
// that holds only what it may use. Landlock refuses it any other file, and any signal to another process.
package sandbox

import (
	"slices"

	"allot/internal/fspath"
	"allot/internal/slotnames"
)

// Policy says what a task's programs may use. Its paths are absolute, and may have links and ".." in them.
// It is plain data, so that it can be sent to a helper.
type Policy struct {
	// Restricts is false for a task that has images and no sandbox. Its paths then only say what an image holds.
	Restricts bool
	Network   bool

	Slot        string // the working folder
	Scratch     string // holds the temporary folder, the home, and what programs write to an image
	Read, Write []string
	Hidden      []string // out of reach even inside a folder of Read or Write. Their own entries there still count.
	// Frames are folders that hold some of the task's files. They are read-only even in /tmp or an image, where
	// a write to them would succeed and be lost.
	Frames []string
	Routes []string // other ways to the same files, whose links must exist
	// Streams lets programs open the files behind Allot's own streams. In a client's slot a step could choose those.
	Streams bool
	GPU     bool
}

// These are the names that the sandbox has in Policy.Scratch.
const (
	TempDir    = slotnames.HiddenDir + "/tmp"
	OverlayDir = slotnames.HiddenDir + "/overlay"
)

// LongestTemp leaves room for a Unix socket in a temporary folder. Its path may have 107 bytes, of which Python
// adds 32, and Open MPI the host's name.
const LongestTemp = 50

// systemFolders hold the host's programs, libraries and settings. The last ones are for Nix, Guix and Snap.
var systemFolders = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/var/cache/fontconfig",
	"/nix/store", "/gnu/store", "/run/current-system", "/run/opengl-driver", "/snap",
}

// plainDevices reach nothing of the volunteer's.
var plainDevices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}

// networkFiles may be links out of /etc.
var networkFiles = []string{"/etc/resolv.conf", "/etc/hosts"}

// HoldsSystemFolder reports whether hiding a folder would hide the host's programs too.
func HoldsSystemFolder(folder string) bool {
	return slices.ContainsFunc(systemFolders, func(system string) bool { return fspath.Within(folder, system) })
}

// InSystemFolder reports whether a real path is one that every sandbox can read.
func InSystemFolder(path string) bool { return innermost(systemFolders, path) > 0 }

// Readable returns a function that reports whether programs may read a real path.
func (p Policy) Readable() func(real string) bool {
	hidden, open := fspath.RealPaths(p.Hidden...), fspath.RealPaths(slices.Concat(p.Read, p.Write, systemFolders)...)
	return func(real string) bool {
		length := innermost(open, real)
		return length > 0 && length >= innermost(hidden, real)
	}
}

// innermost returns the length of the longest folder that holds a path, or 0 if none does.
func innermost(folders []string, path string) (length int) {
	for _, folder := range folders {
		if fspath.Within(folder, path) {
			length = max(length, len(folder))
		}
	}
	return length
}

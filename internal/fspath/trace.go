package fspath

import (
	"os"
	"path/filepath"
	"strings"
)

// Link is a symbolic link.
type Link struct{ Path, Target string }

// Trace returns the real path of a file, which need not exist, and the links that lead there.
func Trace(path string) (real string, links []Link) { return TraceIn("", path) }

// TraceIn is Trace for a program whose root is this folder.
func TraceIn(root, path string) (real string, links []Link) {
	const mostLinks = 40 // as in the kernel
	real = "/"
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(real, rest[0])
		rest = rest[1:]
		if next == real {
			continue
		}
		target, err := os.Readlink(root + next)
		if err != nil || len(links) == mostLinks {
			real = next
			continue
		}
		links, rest = append(links, Link{next, target}), append(strings.Split(target, "/"), rest...)
		if filepath.IsAbs(target) {
			real = "/"
		}
	}
	return real, links
}

// RealPaths applies Trace to each path.
func RealPaths(paths ...string) (real []string) {
	for _, path := range paths {
		traced, _ := Trace(path)
		real = append(real, traced)
	}
	return real
}

// Package fspath answers the questions about paths that the standard library leaves open.
package fspath

import (
	"os"
	"path/filepath"
	"strings"
)

// Exists reports whether anything has this name, even a link that leads nowhere.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// NameIn returns a path relative to a folder, and reports whether it is that folder (".") or lies beneath it.
// It follows no links.
func NameIn(folder, path string) (name string, inside bool) {
	name, err := filepath.Rel(folder, path)
	return name, err == nil && filepath.IsLocal(name)
}

// Within reports whether a clean Unix path is a folder or lies beneath it. It only compares the texts.
func Within(folder, path string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

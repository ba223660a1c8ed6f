package boinc

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"allot/internal/fspath"
)

// PackagedDataDirs are where Linux's packages put the client's data directory.
var PackagedDataDirs = []string{"/var/lib/boinc-client", "/var/lib/boinc"}

// FindDataDir returns the client's data directory, or "": the one that the current folder or this program
// is in, or else where it is usually installed.
func FindDataDir() string {
	if data, _ := ReadInitData(); data.BoincDir != "" {
		return data.BoincDir
	}
	for _, dir := range dataDirCandidates() {
		if IsDataDir(dir) {
			return dir
		}
	}
	return ""
}

// ClosedDataDir returns a usual data directory that this user may not look into, or "".
func ClosedDataDir() string {
	for _, dir := range installedDataDirs() {
		if _, err := os.Lstat(filepath.Join(dir, "client_state.xml")); errors.Is(err, fs.ErrPermission) && fspath.Exists(dir) {
			return dir
		}
	}
	return ""
}

func dataDirCandidates() (dirs []string) {
	current, _ := os.Getwd()
	program, _ := os.Executable() // volunteers run the copy in a project's directory
	for _, dir := range []string{current, program} {
		for dir, _ = filepath.EvalSymlinks(dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if filepath.Base(dir) != "projects" { // a ledger may lie there too
				dirs = append(dirs, dir)
			}
		}
	}
	return append(dirs, installedDataDirs()...)
}

func installedDataDirs() []string {
	dirs := append(configuredDataDirs(), PackagedDataDirs...)
	if programData := os.Getenv("ProgramData"); programData != "" {
		dirs = append(dirs, filepath.Join(programData, "BOINC"))
	}
	if home, err := os.UserHomeDir(); err == nil { // BOINC's own installer, the snap and the Flatpak
		dirs = append(dirs, filepath.Join(home, "BOINC"), filepath.Join(home, "snap/boinc/current"), filepath.Join(home, ".var/app/edu.berkeley.BOINC"))
	}
	return dirs
}

// IsDataDir reports whether a client, or a task under one, has kept its files in dir.
func IsDataDir(dir string) bool {
	return fspath.Exists(filepath.Join(dir, "client_state.xml")) || fspath.Exists(filepath.Join(dir, "allot_ledger"))
}

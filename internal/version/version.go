// Package version names this build.
package version

import "runtime/debug"

// Release is the version of the source.
const Release = "0.1.0"

// commit is set by the linker in a release build.
var commit string

// String returns the release, and the commit if the build knows it.
func String() string {
	if revision := Commit(); revision != "" {
		return Release + "+" + revision[:min(len(revision), 12)]
	}
	return Release
}

// Commit returns the whole name of the commit, or "".
func Commit() string {
	revision := commit
	if info, ok := debug.ReadBuildInfo(); ok && revision == "" {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				revision = setting.Value
			}
		}
	}
	return revision
}

// IsRelease reports whether scripts/release has made this build.
func IsRelease() bool { return commit != "" }

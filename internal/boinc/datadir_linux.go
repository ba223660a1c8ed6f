package boinc

import (
	"strings"

	"allot/internal/textfile"
)

// configuredDataDirs reads the file by which the Manager finds the data directory of a package.
func configuredDataDirs() (dirs []string) {
	for line := range strings.Lines(textfile.Head("/etc/boinc-client/config.properties", 64<<10)) {
		if dir, found := strings.CutPrefix(strings.TrimSpace(line), "data_dir="); found && dir != "" {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

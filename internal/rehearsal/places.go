package rehearsal

import (
	"path/filepath"
	"strings"
)

// place is a part of this host's files, by what a volunteer's host has there.
type place int

const (
	elsewhere  place = iota // a volunteer has nothing there
	inScratch               // the task's own folders
	inSystem                // a volunteer has the files of another distribution there
	inTemp                  // a task can write there, but finds nothing that was here before
	inPromised              // a folder that --host-has names
)

// places maps folders to their kind. The innermost one that holds a path counts.
type places map[string]place

// systemPlaces are the same for every job.
func systemPlaces() places {
	p := places{"/usr/local": elsewhere, "/tmp": inTemp, "/var/tmp": inTemp, "/dev/shm": inTemp}
	for _, folder := range strings.Fields("/usr /bin /sbin /lib /lib32 /lib64 /etc /var /run /nix /proc /sys /dev") {
		p[folder] = inSystem
	}
	return p
}

func newPlaces(scratch, desk string, promised []string) places {
	p := systemPlaces()
	p[desk] = elsewhere
	for _, folder := range promised {
		p[folder] = inPromised
	}
	p[scratch] = inScratch
	return p
}

// of takes a clean path with no links.
func (p places) of(path string) place {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if found, ok := p[path]; ok {
			return found
		}
	}
	return elsewhere
}

// followLinks returns the clean path of a file, whose last parts need not exist.
func followLinks(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return followFolder(path)
}

// followFolder is followLinks for all but the last name.
func followFolder(path string) string {
	folder, name := filepath.Split(strings.TrimRight(path, "/"))
	if folder == "" || name == "" {
		return filepath.Clean(path)
	}
	return filepath.Join(followLinks(folder), name)
}

// inside returns the name of a path within a folder.
func inside(folder, path string) (name string, ok bool) {
	return strings.CutPrefix(path, folder+string(filepath.Separator))
}

package conda

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/job"
	"allot/internal/unpack"
)

// conda-pack puts the script conda-unpack into each archive, whether or not the environment has a Python to run it.
var (
	pythons   = []string{"bin/python", "bin/python3", "python.exe"}
	unpackers = []string{"bin/conda-unpack", "Scripts/conda-unpack-script.py"}
)

// NamesUnpacker reports whether a set-up command runs conda-unpack.
func NamesUnpacker(setup []job.Text) bool {
	return slices.ContainsFunc(setup, func(word job.Text) bool { return strings.Contains(string(word), "conda-unpack") })
}

// CheckFolder returns a warning about an unpacked environment that would not work on every host, or "".
func CheckFolder(u job.Unpack, name, dir string) string {
	return check(u, name, func(files []string) bool {
		return slices.ContainsFunc(files, func(file string) bool {
			_, err := os.Lstat(filepath.Join(dir, file))
			return err == nil
		})
	})
}

// CheckArchive is CheckFolder for an archive, which it may have to read to its end. It says nothing of one that it cannot read.
func CheckArchive(u job.Unpack, name, archive string) string {
	readable := true
	warning := check(u, name, func(files []string) bool {
		found, err := unpack.Holds(archive, func(entry string) bool {
			return slices.Contains(files, job.CleanName(entry))
		})
		readable = readable && err == nil
		return found
	})
	if !readable {
		return ""
	}
	return warning
}

func check(u job.Unpack, name string, holdsAny func(files []string) bool) string {
	switch {
	case NamesUnpacker(u.Setup) && !holdsAny(pythons):
		return fmt.Sprintf("%s has no Python, and conda-unpack needs one: it works only on a computer that has its own, and fails on "+
			"other volunteers' hosts; add the package python to the environment, and pack it again", name)
	case u.Conda && len(u.Setup) == 0 && holdsAny(unpackers):
		return fmt.Sprintf(`%s comes from conda-pack, and its files name the folders that they were built in; add setup = ["conda-unpack"]`, name)
	}
	return ""
}

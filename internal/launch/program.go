package launch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"allot/internal/boinc"
	"allot/internal/job"
	"allot/internal/proc"
)

// ErrNoProgram is wrapped by the error for a program that does not exist.
var ErrNoProgram = errors.New("cannot find the program")

// findProgram takes a name as a file of the task. If there is none and the name has no folder, it searches PATH.
func findProgram(word job.Text, name, searchPath string) (string, error) {
	path := name
	isLogicalName := strings.HasPrefix(string(word), "${file:")
	if !isLogicalName {
		path = boinc.Resolve(name)
	}
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return path, nil
	}
	if isLogicalName || filepath.Base(name) != name {
		return "", fmt.Errorf("%w %s", ErrNoProgram, path)
	}
	if path, ok := proc.Search(name, searchPath); ok {
		return path, nil
	}
	return "", fmt.Errorf("%w %s: it is neither a file of the task nor in PATH", ErrNoProgram, name)
}

package launch

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"allot/plan"
)

// anyNumber stands in a path for a macro such as ${gpu}. No real path can hold it.
const anyNumber = "\x00"

// Checkpoints lists the files that a step could resume from, under this or any other grant and card.
// A fresh task must find none of them, even if it is later restarted with other figures. The setting
// needs no plan and no card yet.
func (s Setting) Checkpoints() (paths []string) {
	s.Plan = plan.Plan{Steps: make([]plan.Step, len(s.Job.Steps))}
	for index := range s.Job.Steps {
		if name := s.Job.Steps[index].CheckpointFile; name != "" {
			paths = append(paths, matching(name.ExpandUnderAnyGrant(s.Values(index), anyNumber))...)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// matching returns the files whose path is pattern, with a number for each anyNumber.
func matching(pattern string) (paths []string) {
	at := strings.Index(pattern, anyNumber)
	if at < 0 {
		if _, err := os.Stat(pattern); err != nil {
			return nil
		}
		return []string{filepath.Clean(pattern)}
	}
	dir, nameStart := filepath.Split(pattern[:at])
	nameEnd, rest := pattern[at:], ""
	if end := strings.IndexAny(nameEnd, "/"+string(filepath.Separator)); end >= 0 {
		nameEnd, rest = nameEnd[:end], nameEnd[end:]
	}
	// A macro writes no needless zero. With no card, ${gpu} is -1 and ${boinc_gpu} is the stock wrapper's macro, unexpanded.
	const number = `(-1|(0|[1-9][0-9]*)(\.[0-9]*[1-9])?|\$GPU_DEVICE_NUM)`
	name, err := regexp.Compile("^" + strings.ReplaceAll(regexp.QuoteMeta(nameStart+nameEnd), anyNumber, number) + "$")
	if err != nil { // a name that is not UTF-8
		return nil
	}
	entries, _ := os.ReadDir(dir + ".")
	for _, entry := range entries {
		if name.MatchString(entry.Name()) {
			paths = append(paths, matching(dir+entry.Name()+rest)...)
		}
	}
	return paths
}

package launch

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/job"
	"allot/internal/unpack"
)

// activate sets the variables of the conda environments. As on PATH, the first archive wins. All that
// Allot and the job set comes afterwards, so that no package can raise the number of threads.
func (e environment) activate(s Setting) {
	for _, index := range slices.Backward(slices.Sorted(maps.Keys(s.Activated))) {
		for _, name := range s.Activated[index].Unset {
			delete(e, name)
		}
		maps.Copy(e, s.Activated[index].Set)
	}
}

// addPrograms puts the activated folders on PATH, even on one that the job has set.
func (e environment) addPrograms(s Setting, values *job.Values) {
	for index, archive := range slices.Backward(s.Job.Unpacks) {
		if changes, isConda := s.Activated[index]; isConda {
			e.prepend("PATH", changes.PathFirst...)
			e["PATH"] = strings.Join(append(filepath.SplitList(e["PATH"]), changes.PathLast...), string(filepath.ListSeparator))
		} else if archive.Activate {
			e.prepend("PATH", unpack.ProgramDirs(values.Dir(archive.Into))...)
		}
	}
}

package archives

import (
	"maps"
	"os"
	"path/filepath"

	"allot/internal/boinc"
	"allot/internal/conda"
	"allot/internal/ending"
	"allot/internal/job"
	"allot/internal/launch"
)

// activationFile carries the result of activating an environment from the helper to the loop.
const activationFile = "allot_activation"

// Activated returns what each conda environment changes, by the index of its archive. Later calls do not change the map.
func (a *Archives) Activated() map[int]conda.Changes { return a.activated }

// activate is the last thing to do for an archive that is in place. It is done in every run, since an
// environment's scripts may look at the host, and its folder may have moved.
func (a *Archives) activate(s launch.Setting, archive job.Unpack, name string) Action {
	if request := a.current.activation; request != nil {
		changes, err := request.TakeChanges()
		if err != nil {
			return Action{Failure: ending.BadInput(err, boinc.ExitWrapperFailed)}
		}
		activated := map[int]conda.Changes{a.index: changes}
		maps.Copy(activated, a.activated)
		a.activated = activated
		return Action{}
	}
	s.Unpacked = a.folders
	dir := s.Values(launch.NoStep).Dir(archive.Into)
	if _, err := os.Stat(dir); err != nil { // an optional archive is missing
		return Action{}
	}
	if warning := conda.CheckFolder(archive, name, dir); warning != "" {
		a.log.Warn().Msg(warning)
	}
	if !archive.Conda {
		return Action{}
	}
	a.current.activation = &conda.Request{Name: name, Prefix: dir, Result: filepath.Join(s.Scratch, activationFile), Cleared: s.ClearedEnvironment()}
	return Action{Helper: &launch.Helper{Name: "activating " + name, Spec: helperSpec(activateRole, *a.current.activation), Trusted: true}}
}

package isolation

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"allot/internal/fspath"
	"allot/internal/job"
	"allot/internal/sandbox"
	"allot/internal/slotnames"
	"allot/internal/terms"
)

// widening adds to a policy what the job asks for, as far as the user allows that.
type widening struct {
	policy *sandbox.Policy
	terms  *terms.Terms
	warn   func() *zerolog.Event
}

// addFiles lets steps read the files that the job names.
func (w widening) addFiles(names []string) {
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		path := w.absolute(name)
		real, _ := fspath.Trace(path)
		switch _, missing := os.Stat(path); {
		case fspath.Within(w.policy.Slot, real) || sandbox.InSystemFolder(real):
		case missing != nil:
			w.warn().Msgf("%s lies outside the task's folder and does not exist; a step in a sandbox or an image cannot make it", path)
		case w.terms.OneProgram: // the user has typed it, and no job
			w.policy.Read = append(w.policy.Read, path)
		default:
			w.add(&w.policy.Read, "the job's file", path, false)
		}
	}
}

func (w widening) addKeys(keys *job.Sandbox, values job.Values) {
	values.File = func(name string) string { return name } // a step can rewrite a soft link, so none is followed
	for _, text := range keys.Read {
		w.add(&w.policy.Read, "read", w.absolute(text.Expand(&values)), false)
	}
	for _, text := range keys.Write {
		w.add(&w.policy.Write, "write", w.absolute(text.Expand(&values)), true)
	}
}

func (w widening) absolute(path string) string {
	return filepath.Clean(w.terms.Folders.Absolute(path))
}

func (w widening) add(list *[]string, key, path string, toWrite bool) {
	folders := w.terms.Folders
	if folders.Reused && fspath.Within(folders.Slot, path) { // it is open anyway, and a step could make it a link to anywhere
		return
	}
	real, _ := fspath.Trace(path)
	if w.terms.Sandbox && w.isUsersOwn(real, toWrite) {
		w.warn().Msgf("sandbox: %s %s stays closed, since %s does not let a job open that", key, path, w.terms.Wording.SandboxSetting)
		return
	}
	if _, err := os.Lstat(real); err != nil && toWrite && w.inProject(real) {
		_ = os.MkdirAll(real, 0o777) // no step could make it; if this fails, the warning follows
	}
	if _, err := os.Lstat(real); err != nil && toWrite {
		w.warn().Msgf("sandbox: write %s does not exist, and no step can make it; name the folder that is to hold it", path)
		return
	}
	*list = append(*list, path)
}

func (w widening) project() string { return fspath.RealPaths(w.terms.Folders.Project)[0] }

func (w widening) inProject(real string) bool {
	return w.terms.Folders.Project != "" && fspath.Within(w.project(), real)
}

// isUsersOwn reports whether opening a real path would give away a secret, or a way out of the sandbox.
func (w widening) isUsersOwn(real string, toWrite bool) bool {
	if w.inProject(real) { // its top holds the volunteer's app_config.xml, and Allot itself
		info, err := os.Stat(real)
		isOwnFolder := real != w.project() && (err != nil || info.IsDir()) && !strings.HasPrefix(real, filepath.Join(w.project(), slotnames.Prefix))
		return toWrite && !isOwnFolder
	}
	if real == "/tmp" || fspath.Within("/tmp/.X11-unix", real) { // like /run, it holds the sockets of the user's desktop
		return true
	}
	return slices.ContainsFunc(append([]string{"/dev", "/proc", "/run", "/sys"}, w.policy.Hidden...), func(closed string) bool {
		return fspath.Within(closed, real) || toWrite && fspath.Within(real, closed)
	})
}

package isolation

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"allot/internal/archives"
	"allot/internal/boinc"
	"allot/internal/fspath"
	"allot/internal/job"
	"allot/internal/launch"
	"allot/internal/proc"
	"allot/internal/sandbox"
	"allot/internal/terms"
)

// policy decides what the task's programs may use. Nothing in it may depend on what a step can change in a client's slot.
func (i *Isolation) policy(s launch.Setting) sandbox.Policy {
	folders := s.Terms.Folders
	p := sandbox.Policy{
		Restricts: i.restricts, Network: i.hasNetwork(), Streams: !folders.Reused,
		Slot: folders.Slot, Scratch: s.Scratch, Write: slices.Compact([]string{folders.Slot, s.Scratch}),
		Read: []string{proc.Self("").Path}, GPU: s.Card.Given || !s.Terms.GPU.OnlyIfGiven,
	}
	if slices.ContainsFunc(i.job.Unpacks, func(u job.Unpack) bool { return u.Cache }) {
		cache := archives.CacheDir(folders)
		_ = os.MkdirAll(cache, 0o775) // it must exist before the sandbox does; if it cannot, archives go into the slot
		p.Read = append(p.Read, cache)
	}
	uses := usesOf(i.job, *s.Values(launch.NoStep))
	if folders.Project != "" {
		p.Routes = []string{folders.Project, folders.Slot + "/../../projects/" + filepath.Base(folders.Project)} // as the client's links have it
		switch {
		case !i.restricts:
			p.Write = append(p.Write, folders.Project)
		case uses.projectDir || i.seal == nil:
			p.Read = append(p.Read, folders.Project)
		default:
			p.Read = append(p.Read, i.seal.Readable()...)
		}
	}
	if i.restricts {
		p.Hidden = i.secrets(folders)
		p.Frames = slices.DeleteFunc([]string{folders.Data, folders.Project}, func(folder string) bool { return !folders.Reused || folder == "" })
	}
	w := widening{policy: &p, terms: s.Terms, warn: i.log.Warn}
	if !folders.Reused { // at a desk, a job's files need not lie in its folder
		w.addFiles(uses.files)
	}
	if keys := i.job.Sandbox; keys != nil {
		w.addKeys(keys, *s.Values(launch.NoStep))
	}
	return p
}

// clientSecrets are the names in a data directory that may be links to other places. Debian keeps the RPC password in /etc.
var clientSecrets = []string{"gui_rpc_auth.cfg", "allot.toml", "account_*.xml", "acct_mgr_*.xml", "client_state*.xml", "slots", "projects", "projects/*"}

// secrets lists the places that stay hidden even inside a folder that steps may read.
func (i *Isolation) secrets(folders terms.Folders) (hidden []string) {
	places := append([]string{os.Getenv("HOME"), "/home", "/root", "/run/user", folders.Data}, boinc.PackagedDataDirs...)
	for _, data := range append([]string{folders.Data}, boinc.PackagedDataDirs...) {
		for _, pattern := range clientSecrets {
			names, _ := fs.Glob(os.DirFS(data), pattern)
			for _, name := range names {
				if _, err := os.Readlink(filepath.Join(data, name)); err == nil {
					places = append(places, filepath.Join(data, name))
				}
			}
		}
	}
	for _, place := range places {
		switch real, _ := fspath.Trace(place); {
		case !filepath.IsAbs(place) || sandbox.HoldsSystemFolder(real) || slices.Contains(hidden, real):
		case !fspath.Within(folders.Slot, real):
			hidden = append(hidden, real)
		case !folders.Reused:
			i.log.Warn().Msgf("sandbox: %s is open to steps, since it lies in the task's folder; run the task in a folder of its own", place)
		}
	}
	return hidden
}

package release

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"allot/internal/fspath"
)

const descriptionFile = "version.xml"

func (r *Release) versionFolder() string { return path.Join("apps", r.App, r.Version) }

// isReleased reports whether the folder has this very version. One with the same number and other content is an error.
func (r *Release) isReleased(folder string) (bool, error) {
	others, _ := os.ReadDir(filepath.Join(folder, "apps", r.App))
	i := slices.IndexFunc(others, func(other fs.DirEntry) bool { return versionNumber(other.Name()) == versionNumber(r.Version) })
	if i < 0 {
		return false, nil
	}
	existing := filepath.Join(folder, "apps", r.App, others[i].Name())
	if difference := r.differenceFrom(existing); difference != "" {
		return false, fmt.Errorf("%s exists, and %s; hosts may have that version already, so give a higher --version, or delete that folder if no server has seen it", existing, difference)
	}
	return true, nil
}

// differenceFrom passes over signatures, which are added later.
func (r *Release) differenceFrom(existing string) string {
	for _, v := range r.Versions {
		kind := path.Base(v.Folder)
		if !fspath.Exists(filepath.Join(existing, kind)) {
			return "has no " + kind
		}
		for _, file := range v.Files {
			if digest, _ := r.digests.of(filepath.Join(existing, kind, file.PhysicalName)); !bytes.Equal(digest, r.digests[file.Source]) {
				return "does not have this " + cmp.Or(file.Name, filepath.Base(file.Source))
			}
		}
		if text, _ := os.ReadFile(filepath.Join(existing, kind, descriptionFile)); string(text) != versionXML(v) {
			return "has another " + path.Join(kind, descriptionFile)
		}
	}
	kinds, _ := fs.Glob(os.DirFS(existing), "[^.]*")
	if len(kinds) > len(r.Versions) {
		return "has platforms or plan classes that this release lacks"
	}
	return ""
}

// draftVersion writes the version under a name that update_versions passes over. The caller removes or renames it.
func (r *Release) draftVersion(folder string) (draft string, err error) {
	app := filepath.Join(folder, "apps", r.App)
	draft = filepath.Join(app, ".draft_"+r.Version)
	if err := os.RemoveAll(draft); err != nil { // of a run that was killed
		return "", err
	}
	copies := map[string]string{} // by physical name
	for _, v := range r.Versions {
		target := filepath.Join(draft, path.Base(v.Folder))
		if err := os.MkdirAll(target, 0o777); err != nil {
			return draft, err
		}
		for _, file := range v.Files {
			path := filepath.Join(target, file.PhysicalName)
			// Each plan class has all the files, and an environment may have gigabytes.
			if first := copies[file.PhysicalName]; first != "" && os.Link(first, path) == nil {
				continue
			}
			if err := r.copy(file, path); err != nil {
				return draft, err
			}
			copies[file.PhysicalName] = path
		}
		if err := os.WriteFile(filepath.Join(target, descriptionFile), []byte(versionXML(v)), 0o666); err != nil {
			return draft, err
		}
	}
	return draft, nil
}

// copy sets the mode whatever the umask is. The web server must read the file, and update_versions learns
// from the mode whether the client must make it executable.
func (r *Release) copy(file File, path string) error {
	mode := fs.FileMode(0o644)
	if file.executable {
		mode = 0o755
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	digest, err := copyAndHash(out, file.Source)
	if err := cmp.Or(err, out.Sync(), out.Close(), os.Chmod(path, mode)); err != nil {
		return err
	}
	if !bytes.Equal(digest, r.digests[file.Source]) {
		return fmt.Errorf("%s changed while it was copied; run this again once it is complete", file.Source)
	}
	return nil
}

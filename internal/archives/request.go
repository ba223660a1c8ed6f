package archives

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"allot/internal/boinc"
	"allot/internal/job"
	"allot/internal/launch"
	"allot/internal/terms"
	"allot/internal/unpack"
)

// newRequest describes the unpacking of an archive into the slot.
func newRequest(s launch.Setting, archive job.Unpack, name string) unpack.Request {
	values := s.Values(launch.NoStep)
	otherDir := values.Dir
	var recipe []string
	values.File = func(name string) string {
		path := s.Terms.Folders.Absolute(boinc.Resolve(name))
		recipe = append(recipe, fingerprint(path))
		return path
	}
	values.Dir = func(into string) string {
		if into == archive.Into {
			return unpack.DirMacro
		}
		return otherDir(into)
	}
	setup := job.ExpandAll(archive.Setup, values)
	if len(setup) > 0 {
		for _, variable := range s.SetupVariables() {
			recipe = append(recipe, variable.Name+"="+string(variable.Value))
		}
	}
	return unpack.Request{
		Archive: boinc.Resolve(name), Name: name, Into: archive.Into, Setup: setup, Recipe: recipe,
		Activate: archive.Activate, Threads: s.HelperThreads(), ProgressFile: s.OwnProgressFile(),
		MaxCacheSize: s.Job.Cache.MaxSize, MaxCacheAge: s.Job.Cache.MaxAge,
	}
}

// fingerprint changes when a set-up script does. Of a large file it takes only the size and the first MiB.
func fingerprint(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	digest := sha256.New()
	_, _ = io.CopyN(digest, file, 1<<20)
	length, _ := file.Seek(0, io.SeekEnd)
	return fmt.Sprintf("%d %x", length, digest.Sum(nil))
}

func cacheDir(folders terms.Folders) string {
	if folders.Project != "" {
		return filepath.Join(folders.Project, "allot_cache")
	}
	if dir, err := os.UserCacheDir(); err == nil {
		return filepath.Join(dir, "allot", "cache")
	}
	return filepath.Join(folders.Slot, "allot_cache")
}

package archives

import (
	"os"
	"path/filepath"
	"slices"

	"allot/internal/boinc"
	"allot/internal/job"
	"allot/internal/launch"
	"allot/internal/terms"
	"allot/internal/unpack"
)

// newRequest describes the unpacking of an archive into the slot.
func newRequest(s launch.Setting, archive job.Unpack, name string) unpack.Request {
	values, folders := s.Values(launch.NoStep), s.Terms.Folders
	otherDir := values.Dir
	reads := setupInputs{folders: folders}
	values.File = func(name string) string {
		path := folders.Absolute(boinc.Resolve(name))
		reads.addFile(path)
		return path
	}
	values.Dir = func(into string) string {
		if into == archive.Into {
			return unpack.DirMacro
		}
		reads.addUnpacked(otherDir(into))
		return otherDir(into)
	}
	setup := job.ExpandAll(archive.Setup, values)
	var recipe []string
	if archive.Cache && len(setup) > 0 {
		recipe = setupVariables(s, setup)
		reads.addProgram(setup[0], searchPath(recipe))
		for _, text := range slices.Concat(setup, recipe) {
			reads.addPathsIn(text)
		}
	}
	return unpack.Request{
		Archive: boinc.Resolve(name), Name: name, Into: archive.Into, Setup: setup, Recipe: recipe,
		Sharing: unpack.Sharing{Inputs: reads.inputs, Private: reads.unlisted},
		Image:   archive.Image, Activate: archive.Activate, Threads: s.HelperThreads(), ProgressFile: s.OwnProgressFile(),
		MaxCacheSize: s.Job.Cache.MaxSize, MaxCacheAge: s.Job.Cache.MaxAge,
	}
}

// CacheDir is where the cache of a task with these folders is.
func CacheDir(folders terms.Folders) string {
	if folders.Project != "" {
		return filepath.Join(folders.Project, "allot_cache")
	}
	if dir, err := os.UserCacheDir(); err == nil {
		return filepath.Join(dir, "allot", "cache")
	}
	return filepath.Join(folders.Slot, "allot_cache")
}

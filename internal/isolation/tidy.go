package isolation

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"allot/internal/boinc"
	"allot/internal/fspath"
	"allot/internal/sandbox"
	"allot/internal/slotnames"
)

// The client has no sandbox, and follows any link in the slot. No program may be running while these functions work.

// restoreOwnNames removes what steps have put in the place of the client's files, or of Allot's.
func restoreOwnNames() {
	boinc.ClearEnding() // a forged wait would have the client start a finished task again
	entries, _ := os.ReadDir(".")
	for _, entry := range entries {
		switch owner := slotnames.Fixed(entry.Name()); {
		case entry.Type().IsRegular():
		case owner == slotnames.Client, entry.Name() == slotnames.ClientLog, owner == slotnames.Allot && !entry.IsDir():
			unlockFolders(entry.Name(), nil)
			_ = os.RemoveAll(entry.Name())
		}
	}
}

// leakRemover returns a function that removes a link by which the client would upload a file that no step may read.
// The client moves a copied output to the project's folder first, where a relative link leads elsewhere.
func leakRemover(policy sandbox.Policy, project string, outputs []string) func(link string) {
	policy.Read = slices.Concat(policy.Read, outputs)
	mayRead := policy.Readable()
	leaks := func(path string) bool {
		real, links := fspath.Trace(path)
		_, missing := os.Lstat(real)
		viaProc := func(link fspath.Link) bool { return fspath.Within("/proc", link.Path) } // it leads elsewhere for the client
		return missing == nil && !mayRead(real) || slices.ContainsFunc(links, viaProc)
	}
	return func(link string) {
		target, _ := os.Readlink(link)
		if leaks(link) || !filepath.IsAbs(target) && leaks(project+"/"+target) {
			_ = os.Remove(link)
		}
	}
}

// removeOwnFolders deletes the temporary folder, and what steps have written to images.
func removeOwnFolders(scratch string) {
	top := filepath.Join(scratch, slotnames.HiddenDir)
	if info, err := os.Lstat(top); err == nil && info.IsDir() {
		unlockFolders(top, nil)
		_ = os.RemoveAll(filepath.Join(scratch, sandbox.TempDir))
		_ = os.RemoveAll(filepath.Join(scratch, sandbox.OverlayDir))
	}
	_ = os.Remove(top) // unless it holds the outputs
}

// unlockFolders gives the owner all rights to each folder, since the client could not empty it otherwise.
// It calls onLink, unless that is nil, for each symbolic link.
func unlockFolders(top string, onLink func(path string)) {
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Type() == fs.ModeSymlink && onLink != nil:
			onLink(path)
		case entry.IsDir():
			if info, err := entry.Info(); err == nil && info.Mode()&0o700 != 0o700 {
				_ = os.Chmod(path, info.Mode()|0o700)
			}
		}
		return nil
	})
}

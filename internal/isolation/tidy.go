package isolation

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"allot/internal/sandbox"
)

// tidySlot leaves a slot that is safe for the client, which has no sandbox. The client cannot empty a folder
// that its owner may not write to. And it follows links, when it reads stderr.txt or uploads a copied output.
func tidySlot(policy sandbox.Policy) {
	isHidden, overlays := policy.Hider(), filepath.Join(policy.Scratch, sandbox.OverlayDir)
	eachUnlocked(policy.Slot, func(path string, entry fs.DirEntry) {
		if entry.Type() != fs.ModeSymlink || !policy.Restricts || sandbox.Within(overlays, path) { // an image's links lead into the image
			return
		}
		real, links := sandbox.Trace(path)
		viaProc := func(link sandbox.Link) bool { return sandbox.Within("/proc", link.Path) } // it leads elsewhere for the client
		if isHidden(real) || slices.ContainsFunc(links, viaProc) {
			_ = os.Remove(path)
		}
	})
}

// removeOwnFolders deletes the temporary folder, and what steps have written to images.
func removeOwnFolders(scratch string) {
	for _, name := range []string{sandbox.TempDir, sandbox.OverlayDir} {
		dir := filepath.Join(scratch, name)
		eachUnlocked(dir, func(string, fs.DirEntry) {})
		_ = os.RemoveAll(dir)
	}
}

// eachUnlocked visits all that a folder holds, and gives each folder's owner all rights to it.
func eachUnlocked(top string, visit func(path string, entry fs.DirEntry)) {
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if !entry.IsDir() {
			visit(path, entry)
		} else if info, err := entry.Info(); err == nil && info.Mode()&0o700 != 0o700 {
			_ = os.Chmod(path, info.Mode()|0o700)
		}
		return nil
	})
}

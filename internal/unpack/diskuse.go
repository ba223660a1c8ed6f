package unpack

import (
	"io/fs"
	"os"
	"path/filepath"
)

// clientDiskUse adds up what the client counts against the volunteer's preferences: the files at the top of
// its data directory, and all in the projects' folders and the slots. It leaves out the folder skip.
func clientDiskUse(dataDir, skip string) (bytes uint64) {
	files, _ := os.ReadDir(dataDir)
	for _, file := range files {
		bytes += countedSize(file)
	}
	for _, parent := range []string{"projects", "slots"} {
		folders, _ := os.ReadDir(filepath.Join(dataDir, parent))
		for _, folder := range folders {
			// The client opens these by name, so it follows a link here, though none further down.
			if root, err := filepath.EvalSymlinks(filepath.Join(dataDir, parent, folder.Name())); err == nil {
				bytes += countedUse(root, skip)
			}
		}
	}
	return bytes
}

// countedUse passes over what it cannot read, as the client does.
func countedUse(root, skip string) (bytes uint64) {
	_ = filepath.WalkDir(root, func(path string, file fs.DirEntry, err error) error {
		if path == skip {
			return fs.SkipDir
		} else if err == nil {
			bytes += countedSize(file)
		}
		return nil
	})
	return bytes
}

// countedSize is the same for each hard link to a file, and nothing for a folder or a symlink.
func countedSize(file fs.DirEntry) uint64 {
	if !file.Type().IsRegular() {
		return 0
	}
	info, err := file.Info()
	if err != nil {
		return 0
	}
	return allocatedSize(info)
}

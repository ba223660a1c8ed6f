package cache

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// reading says whether there is time to read large files.
type reading bool

const (
	memosOnly reading = false
	readFiles reading = true
)

var errUnread = errors.New("it has not been read since it changed")

const (
	// A file up to this size is read every time, which costs less than keeping its memo.
	smallFile    = 1 << 20
	folderPrefix = "folder "
)

// Fingerprint is a text that differs whenever the content at path does. It is empty if nothing is there.
func (c *Cache) Fingerprint(path string) (string, error) { return c.fingerprint(path, readFiles) }

// KnownFingerprint is Fingerprint, but fails rather than read a large file or a folder.
func (c *Cache) KnownFingerprint(path string) (string, error) { return c.fingerprint(path, memosOnly) }

func (c *Cache) fingerprint(path string, r reading) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", nil
	}
	compute, prefix := hashFolder, folderPrefix
	if !info.IsDir() {
		// The first release has the same text in its keys, for a file that is small.
		compute, prefix = hashContent, fmt.Sprint(info.Size(), " ")
	}
	var digest string
	if !info.IsDir() && info.Size() <= smallFile {
		digest, err = compute(path)
	} else if r == readFiles {
		digest, err = c.remembered(path, compute)
	} else if digest, _ = c.KnownDigest(path); digest == "" {
		err = errUnread
	}
	return prefix + digest, err
}

// hashContent hashes a file. It opens nothing that could block: no pipe, no device, and none of the
// files in /proc, which claim to be empty.
func hashContent(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil: // a link to nothing
		return "", nil
	case !info.Mode().IsRegular():
		return info.Mode().Type().String(), nil
	case info.Size() == 0:
		return hashText(""), nil
	}
	digest, err := hashFile(path, io.Discard)
	if errors.Is(err, fs.ErrPermission) { // a set-up command may yet run it, or do without it
		id, err := identity(path)
		return "unreadable " + id, err
	}
	return digest, err
}

// hashFolder covers names, modes, the targets of links and the content of files. It leaves out times,
// which differ each time that a set-up command makes the same files.
func hashFolder(root string) (string, error) {
	hash := sha256.New()
	err := filepath.WalkDir(root, func(path string, file fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrPermission) {
			return nil // the set-up command cannot list it either
		} else if err != nil {
			return err
		}
		info, err := file.Info()
		if err != nil {
			return err
		}
		target, _ := os.Readlink(path)
		content, err := hashContent(path)
		fmt.Fprintf(hash, "%q %v %q %s\n", path[len(root):], info.Mode(), target, content)
		return err
	})
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/natefinch/atomic"
)

const (
	memoDir = "seen"
	// File times advance in kernel ticks, so two writes in one tick look alike.
	clockTick = 20 * time.Millisecond
)

// memo remembers the digest of a file or folder for as long as that stays the same.
type memo struct {
	Version  int    `json:"version"`
	Path     string `json:"path"`
	Identity string `json:"identity"`
	SHA256   string `json:"sha256"`
}

func (c *Cache) memoFile(abs string) string {
	return filepath.Join(c.dir, memoDir, hashText(abs)[:32])
}

func (m memo) describes(path string) bool {
	now, err := treeIdentity(path)
	return err == nil && m.Version == version && m.Identity == now
}

// treeIdentity is identity, but for a folder it covers all that the folder holds.
func treeIdentity(root string) (string, error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return identity(root)
	}
	hash := sha256.New()
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		id, _ := identity(path) // a link to nothing has none
		_, err := fmt.Fprintf(hash, "%q %s\n", path, id)
		return err
	})
	return hex.EncodeToString(hash.Sum(nil)), err
}

// realPath is the same in every slot that links to a file.
func realPath(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(abs)
}

// KnownDigest gives the digest of a file that has not changed since Digest read it.
func (c *Cache) KnownDigest(path string) (digest string, ok bool) {
	var m memo
	abs, err := realPath(path)
	if err != nil || readJSON(c.memoFile(abs), &m) != nil || !m.describes(abs) {
		return "", false
	}
	return m.SHA256, true
}

// Digest gives the SHA-256 of a file. If it has to read the file, it copies it to tee.
func (c *Cache) Digest(path string, tee io.Writer) (string, error) {
	return c.remembered(path, func(abs string) (string, error) { return hashFile(abs, tee) })
}

func hashFile(path string, tee io.Writer) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(hash, tee), file); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// remembered gives the digest in path's memo, or else computes it and writes the memo.
func (c *Cache) remembered(path string, compute func(abs string) (string, error)) (string, error) {
	if digest, ok := c.KnownDigest(path); ok {
		return digest, nil
	}
	abs, err := realPath(path)
	if err != nil {
		return "", err
	}
	m := memo{Version: version, Path: abs}
	if m.Identity, err = treeIdentity(abs); err != nil {
		return "", err
	}
	time.Sleep(clockTick)
	if m.SHA256, err = compute(abs); err != nil {
		return "", err
	}
	if !m.describes(abs) {
		return "", fmt.Errorf("%s changed while it was read; run again once it is complete", path)
	}
	data, _ := json.Marshal(m)
	if err := atomic.WriteFile(c.memoFile(abs), bytes.NewReader(data)); err != nil {
		return "", unusable(err)
	}
	return m.SHA256, nil
}

// pruneMemos drops the memos of files that have changed or gone, and the
// temporary files of writers that were killed.
func (c *Cache) pruneMemos() {
	memos, _ := os.ReadDir(filepath.Join(c.dir, memoDir))
	for _, file := range memos {
		var m memo
		path := filepath.Join(c.dir, memoDir, file.Name())
		info, err := file.Info()
		if err != nil || time.Since(info.ModTime()).Abs() < sweepEvery {
			continue // it may be on its way in
		}
		if readJSON(path, &m) != nil || !m.describes(m.Path) {
			_ = os.Remove(path)
		}
	}
}

package cache

import (
	"os"
	"path/filepath"
	"time"

	"allot/internal/fspath"
)

// A set-up command can outlive a builder that is killed, and go on writing to the path that it was
// given. No lock can show that, since its children need not inherit one. So nobody builds again under
// the name of a build that did not finish. An empty file of that name in this folder says so.
const (
	abandonedDir = "abandoned"
	abandonedFor = 30 * 24 * time.Hour
)

func (e entry) abandonedFile() string {
	return filepath.Join(filepath.Dir(string(e)), abandonedDir, filepath.Base(string(e)))
}

func (e entry) abandoned() bool { return fspath.Exists(e.abandonedFile()) }

// hasRemains is for an entry that is not whole. It reports whether a build was ever begun there.
func (e entry) hasRemains() bool { return fspath.Exists(string(e)) || fspath.Exists(e.wholeFile()) }

func (e entry) abandon() error {
	if err := os.MkdirAll(filepath.Dir(e.abandonedFile()), dirMode); err != nil {
		return err
	}
	return os.WriteFile(e.abandonedFile(), nil, 0o664)
}

func (c *Cache) pruneAbandoned() { removeOlder(filepath.Join(c.dir, abandonedDir), abandonedFor) }

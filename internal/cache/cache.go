// Package cache keeps built folders on a host, shared between tasks that may
// start together, be suspended for days or be killed at any moment.
//
// An entry is a folder NAME with these files beside it:
//
//	NAME.whole    written last; its mtime is the entry's last use
//	NAME.files    the manifest: what the folder held when it was built
//	NAME.use      locked shared by builders and users; exclusively to evict or clean
//	NAME.build    locked by the one builder
//	NAME.beat     the builder's progress, rewritten while it runs
//	NAME.task-ID  the lease of a task that has begun with the entry
//
// NAME is twelve digits of the key and a sibling number. It is short because
// set-up commands write the path into #! lines, which kernels cut at 127 bytes.
// No lock is ever waited for, and the kernel drops a dead process's locks.
package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"allot/internal/diskfull"
	"allot/internal/lazy"
)

const (
	version    = 1
	layoutDir  = "v1"
	nameDigits = 12
	// Where the client runs tasks in a sandbox, it cleans up through the group.
	dirMode = 0o775
)

// ErrUnusable marks a fault of the cache's own folder, not of what is built in it. A full disk is neither.
var ErrUnusable = errors.New("cannot use the cache")

var entryName = lazy.Regexp(`^[0-9a-f]{12}-[0-9]+$`)

// Limits bound the entries that nobody uses. Zero means no bound.
type Limits struct {
	MaxSize uint64
	MaxAge  time.Duration
}

// Cache is one cache folder.
type Cache struct {
	dir      string
	limits   Limits
	patience time.Duration // how long a silent builder is waited for
}

// Open finds an existing cache.
func Open(dir string, limits Limits) (*Cache, error) {
	abs, err := realPath(filepath.Join(dir, layoutDir))
	if err != nil {
		return nil, unusable(err)
	}
	return &Cache{dir: abs, limits: limits, patience: defaultPatience}, nil
}

// Create is Open, and makes the cache if there is none.
func Create(dir string, limits Limits) (*Cache, error) {
	if err := os.MkdirAll(filepath.Join(dir, layoutDir, memoDir), dirMode); err != nil {
		return nil, unusable(err)
	}
	return Open(dir, limits)
}

func unusable(err error) error {
	if diskfull.Caused(err) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnusable, err)
}

// Key names an entry by all that decides its content.
type Key string

// Key covers the cache's own path too: entries may have it written into them,
// so they are of no use once the folder has moved.
func (c *Cache) Key(digest string, recipe []string) Key {
	return Key(hashText(fmt.Sprintf("%q %q %q", c.dir, digest, recipe)))
}

func hashText(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// Want describes the entry that a task needs.
type Want struct {
	Key Key
	// SetupWords is the length of the set-up command. Key joins the command to its variables, and so
	// cannot tell an argument "A=1" from a variable.
	SetupWords int
	Inputs     []Input
	Private    bool // the inputs cannot be listed, so the entry serves only the task that builds it
	Task       Task
	Log        func(Note)
	// MayBuild, if set, is asked once it is this task's turn to build. Its error ends Obtain, with nothing begun.
	MayBuild func() error
}

// Note is something that the log should say about an entry.
type Note struct {
	Text    string
	Routine bool // a sound job causes it too, so it is no warning
}

// Held is a whole entry that cannot be evicted until Release or process death.
type Held struct {
	Dir    string
	unlock func()
	lease  heldLease
}

// Release lets go of the entry, whose age counts from now. The task keeps its lease.
func (h *Held) Release() {
	entry(h.Dir).touch()
	h.lease.unlock()
	h.unlock()
}

// Finish is Release for a task that will not come back to the entry.
func (h *Held) Finish() {
	h.lease.end()
	h.Release()
}

// KeyOf returns the part of an entry's name that is the same for every build of one content.
func KeyOf(dir string) string { return filepath.Base(dir)[:nameDigits] }

// Contains reports whether path, with links followed, lies in an entry of any cache.
func Contains(path string) bool {
	_, found := entryAround(path)
	return found
}

func readJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

func removeIfPresent(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

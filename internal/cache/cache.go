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
	"regexp"
	"strings"
	"time"

	"allot/internal/diskfull"
	"allot/internal/fspath"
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

var entryName = regexp.MustCompile(`^[0-9a-f]{12}-[0-9]+$`)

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

func entryAround(path string) (e entry, found bool) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", false
	}
	for ; abs != filepath.Dir(abs); abs = filepath.Dir(abs) {
		if resolved, err := filepath.EvalSymlinks(abs); err == nil {
			abs = resolved
			break
		}
	}
	for ; abs != filepath.Dir(abs); abs = filepath.Dir(abs) {
		if _, whole := entry(abs).record(); whole {
			return entry(abs), true
		}
	}
	return "", false
}

// entry is the path of an entry's folder.
type entry string

func (e entry) wholeFile() string    { return string(e) + ".whole" }
func (e entry) manifestFile() string { return string(e) + ".files" }
func (e entry) useFile() string      { return string(e) + ".use" }
func (e entry) buildFile() string    { return string(e) + ".build" }
func (e entry) beatFile() string     { return string(e) + ".beat" }

// record is the content of NAME.whole. Its version must stay 1 while fields are only added: the first
// release, which may share the cache, deletes an entry whose version it does not know.
type record struct {
	Version int    `json:"version"`
	Key     Key    `json:"key"`
	Bytes   uint64 `json:"bytes"`
	// Built is a time that tells one build from another. It is 0 if the first release built the entry,
	// which then has no manifest and none of the fields below.
	Built      int64    `json:"built,omitempty"`
	SetupWords int      `json:"setup_words,omitempty"`
	Inputs     []string `json:"inputs,omitempty"` // a fingerprint for each of Want.Inputs
}

func (e entry) record() (r record, whole bool) {
	if !entryName.MatchString(filepath.Base(string(e))) || readJSON(e.wholeFile(), &r) != nil {
		return r, false
	}
	info, err := os.Stat(string(e))
	return r, err == nil && info.IsDir() && r.Version == version
}

// retired reports whether no new task may get the entry, because it was changed or is private.
// Retiring an entry only deletes its manifest, which works on a full disk too.
func (e entry) retired(r record) bool { return r.Built != 0 && !fspath.Exists(e.manifestFile()) }

func (e entry) retire() { _ = os.Remove(e.manifestFile()) } // or else the next task finds the change again

func (e entry) touch() {
	now := time.Now()
	_ = os.Chtimes(e.wholeFile(), now, now) // at worst the entry is evicted early
}

// entries lists, in order, every entry of which any trace exists.
func (c *Cache) entries() (found []entry) {
	files, _ := os.ReadDir(c.dir)
	for _, file := range files {
		name := file.Name()
		name = name[:len(name)-len(filepath.Ext(name))]
		e := entry(filepath.Join(c.dir, name))
		if entryName.MatchString(name) && (len(found) == 0 || found[len(found)-1] != e) {
			found = append(found, e)
		}
	}
	return found
}

// filesBeside lists the entry's files whose extension begins with prefix.
func (e entry) filesBeside(prefix string) (paths []string) {
	dir, name := filepath.Split(string(e))
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), name+prefix) {
			paths = append(paths, dir+file.Name())
		}
	}
	return paths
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

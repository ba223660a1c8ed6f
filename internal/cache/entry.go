package cache

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"allot/internal/fspath"
)

// entry is the path of an entry's folder.
type entry string

func (e entry) wholeFile() string { return string(e) + ".whole" }

func (e entry) manifestFile() string { return string(e) + ".files" }

func (e entry) useFile() string { return string(e) + ".use" }

func (e entry) buildFile() string { return string(e) + ".build" }

func (e entry) beatFile() string { return string(e) + ".beat" }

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
	// Unshared says that the entry serves only the task that built it, and so never had a manifest.
	Unshared bool `json:"unshared,omitempty"`
}

func (e entry) record() (r record, whole bool) {
	if !entryName().MatchString(filepath.Base(string(e))) || readJSON(e.wholeFile(), &r) != nil {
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
		if entryName().MatchString(name) && (len(found) == 0 || found[len(found)-1] != e) {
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

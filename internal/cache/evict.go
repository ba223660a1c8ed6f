package cache

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"allot/internal/lockfile"
)

const (
	sweptFile  = "swept"
	sweepEvery = time.Hour
)

// Sweep removes what killed builders left, retired entries, spare siblings, and
// unused entries past the limits, the longest unused first. What it cannot remove
// stays for the next sweep: that is no reason to fail a task.
func (c *Cache) Sweep() {
	_ = os.WriteFile(filepath.Join(c.dir, sweptFile), nil, 0o664)
	c.sweep(c.limits, entry.evict)
	c.pruneMemos()
	c.pruneAbandoned()
	c.pruneNeeds()
}

// SweepDue reports whether a host that only ever hits the cache should sweep
// anyway. It is true at most once an hour, and never just after Sweep.
func (c *Cache) SweepDue() bool {
	info, err := os.Stat(filepath.Join(c.dir, sweptFile))
	if err != nil || time.Since(info.ModTime()).Abs() < sweepEvery {
		return false
	}
	due := false
	c.sweep(c.limits, func(entry, bool) bool {
		due = true
		return true
	})
	return due
}

// MakeRoom evicts every unused entry and reports whether that freed any space.
func (c *Cache) MakeRoom() (freed bool) {
	c.sweep(Limits{MaxSize: 1}, func(e entry, whole bool) bool {
		_, err := os.Stat(string(e))
		evicted := e.evict(whole)
		freed = freed || evicted && err == nil
		return evicted
	})
	return freed
}

// sweep offers each entry that should go to evict, which says whether it went.
func (c *Cache) sweep(limits Limits, evict func(e entry, whole bool) bool) {
	type candidate struct {
		entry
		record
		lastUse time.Time
	}
	var (
		kept  []candidate
		total uint64
		seen  = map[string]bool{}
	)
	for _, e := range c.entries() {
		r, whole := e.record()
		info, err := os.Stat(e.wholeFile())
		content, retired := fmt.Sprint(r.Key, r.Built == 0, r.SetupWords, r.Inputs), e.retired(r)
		if !whole || err != nil {
			evict(e, false)
		} else if spare := retired || seen[content]; !spare || e.leased() || !evict(e, true) {
			if time.Until(info.ModTime()) > sweepEvery { // the clock was set back, and it would never age
				e.touch()
			}
			seen[content] = seen[content] || !retired
			total += r.Bytes
			kept = append(kept, candidate{e, r, info.ModTime()})
		}
	}
	slices.SortFunc(kept, func(a, b candidate) int { return a.lastUse.Compare(b.lastUse) })
	for _, e := range kept {
		tooOld := limits.MaxAge > 0 && time.Since(e.lastUse) > limits.MaxAge
		tooBig := limits.MaxSize > 0 && total > limits.MaxSize
		if (tooOld || tooBig) && evict(e.entry, true) {
			total -= e.Bytes
		}
	}
}

// evict removes e unless someone builds or uses it, or has finished it since
// the sweep looked.
func (e entry) evict(wasWhole bool) bool {
	unlock, _ := e.tryEvict()
	if unlock == nil {
		return false
	}
	defer unlock()
	_, whole := e.record()
	if whole && !wasWhole {
		return false
	}
	// On a full disk the note may fit only once the folder has gone.
	noteLater := !whole && e.hasRemains() && e.abandon() != nil
	if e.clear() != nil {
		return false
	}
	if noteLater {
		_ = e.abandon()
	}
	for _, path := range e.filesBeside(".") {
		if path != e.useFile() {
			_ = os.Remove(path)
		}
	}
	// The lock goes last: once it has, someone may begin this entry again.
	lockfile.Remove(e.useFile(), unlock)
	return true
}

// clear removes the entry's content. The mark must be off the disk first, or
// a power cut could leave it beside half a folder.
func (e entry) clear() error {
	if err := removeIfPresent(e.wholeFile()); err != nil {
		return err
	}
	if _, err := os.Lstat(string(e)); err != nil {
		return nil
	}
	if err := syncDir(filepath.Dir(string(e))); err != nil {
		return err
	}
	return RemoveTree(string(e))
}

// RemoveTree is os.RemoveAll for a tree that may have read-only folders.
func RemoveTree(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	// A killed set-up command, or a task, may have left read-only folders.
	_ = filepath.WalkDir(root, func(path string, file fs.DirEntry, err error) error {
		if err == nil && file.IsDir() {
			_ = os.Chmod(path, dirMode)
		}
		return nil
	})
	return os.RemoveAll(root)
}

func removeOlder(dir string, age time.Duration) {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if info, err := file.Info(); err == nil && time.Since(info.ModTime()).Abs() > age {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
}

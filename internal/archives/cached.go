package archives

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"allot/internal/cache"
	"allot/internal/ending"
	"allot/internal/launch"
	"allot/internal/report"
	"allot/internal/state"
	"allot/internal/taskfiles"
	"allot/internal/unpack"
)

// cacheUse is this run's use of the cache.
type cacheUse struct {
	held   []*cache.Held
	begun  int         // the archives before this index have been asked for
	lookup chan lookup // nil unless one is under way
	logged []cache.Note
}

// lookup is the result of unpack.Cached.
type lookup struct {
	held  *cache.Held
	notes []cache.Note
}

// lookupWait is how long the loop waits for a lookup before it attends to its events again.
const lookupWait = 25 * time.Millisecond

// lookupThreads share the check of an entry's files, which then ends sooner for about the same CPU time.
const lookupThreads = 4

// These say why an archive goes into the slot, whose bound was not made for it. They avoid the words of
// diskfull.Mentioned: the task would wait, and then come back to the same slot.
const (
	cacheUnusable      = "the project's folder allot_cache cannot be written to or locked; correct its rights or its disk"
	cacheFull          = "the disk of the project's folder has no room; free some space there"
	cacheUnsteady      = "other tasks kept evicting or changing its entry; raise the cache's max_size, keep steps from writing to it"
	cacheFailedEarlier = "an earlier run could not use that, and the log says why; correct that"
)

// halfUnpackedMark names a file that is there while an archive goes into the slot because the cache cannot be used.
// Its folder then stands where the link to the cache would, so a later run must finish it.
func (a *Archives) halfUnpackedMark() string { return fmt.Sprint("allot_unpacking_", a.index) }

func (a *Archives) throughCache(s launch.Setting, request unpack.Request) Action {
	c, cached := &a.current, request
	cached.CacheDir, cached.Sharing.Logged = CacheDir(s.Terms.Folders), slices.Clip(a.cache.logged)
	cached.Sharing.Task = cache.Task{
		ID: filepath.Join(s.Terms.Folders.Slot, request.Into), State: filepath.Join(s.Terms.Folders.Slot, state.File), Resumed: a.index < a.unpacked,
		OnlyReads: request.Image || a.sandboxGuardsCache(s),
	}
	if a.cache.begun <= a.index && !cached.Sharing.Task.Resumed {
		unpack.ForgetEarlierTask(cached)
	}
	a.cache.begun = a.index + 1
	if _, err := os.Lstat(a.halfUnpackedMark()); err == nil && !c.cacheFailed() {
		c.whyUncached = cacheFailedEarlier
	}
	if !c.cacheFailed() {
		if held, answered := a.lookUp(cached); !answered {
			return Action{Wait: true}
		} else if held != nil {
			a.use(held, request)
			return Action{}
		}
		const mostCacheRuns = 3 // more than one, since another task may evict or change the entry before this one holds it
		if c.cacheRuns < mostCacheRuns {
			c.cacheRuns++
			cached.Sharing.Logged, cached.Disk = a.cache.logged, s.Terms.Preferences.Disk
			return a.helperFor(s, cached)
		}
		c.whyUncached = cacheUnsteady
	}
	if a.measureSlot(s) {
		return Action{Save: true}
	}
	request.WhyUncached = c.whyUncached
	a.log.Warn().Msgf("cannot use the cache in %s, so %s goes into the slot", cached.CacheDir, request.Name)
	if err := taskfiles.WriteFile(a.halfUnpackedMark(), nil, 0o666); err != nil {
		return Action{Failure: ending.CannotSave(fmt.Errorf("cannot unpack %s: %w", request.Name, err))}
	}
	return a.helperFor(s, request)
}

// sandboxGuardsCache goes by the job's own table, since a volunteer may turn the sandbox on after a step has written.
func (a *Archives) sandboxGuardsCache(s launch.Setting) bool {
	keys := a.job.Sandbox
	return keys != nil && len(keys.Write) == 0 && s.Box.Restricts() && s.Box.Support().Report().Files == report.Enforced
}

// lookUp asks the cache for the archive. The check of an entry's files can take seconds on a cold disk,
// so it runs beside the loop. Until it has answered, the caller must ask again.
func (a *Archives) lookUp(request unpack.Request) (held *cache.Held, answered bool) {
	if a.cache.lookup == nil {
		if !unpack.MayBeCached(request) {
			return nil, true
		}
		result := make(chan lookup, 1)
		a.cache.lookup = result
		go func() {
			usual := runtime.GOMAXPROCS(min(runtime.NumCPU(), lookupThreads))
			held, notes := unpack.Cached(request)
			runtime.GOMAXPROCS(usual)
			result <- lookup{held, notes}
		}()
	}
	select {
	case found := <-a.cache.lookup:
		a.cache.lookup, a.cache.logged = nil, append(a.cache.logged, found.notes...)
		for _, note := range found.notes {
			unpack.LogCacheNote(a.log, note)
		}
		return found.held, true
	case <-time.After(lookupWait):
		return nil, false
	}
}

func (a *Archives) use(held *cache.Held, request unpack.Request) {
	if a.current.hit = a.current.cacheRuns == 0; a.current.hit {
		a.log.Info().Msgf("%s is in the cache: nothing to unpack", request.Name)
	}
	folders := map[string]string{}
	maps.Copy(folders, a.folders)
	folders[request.Into] = held.Dir
	a.folders, a.cache.held = folders, append(a.cache.held, held)
	if !request.Image {
		_ = taskfiles.Do(func() error { linkIntoSlot(held.Dir, request.Into); return nil })
	}
}

// Finish tells the cache that the task has done all its work, and will not come back to its entries.
func (a *Archives) Finish() {
	for _, held := range a.cache.held {
		held.Finish()
	}
	a.cache.held = nil
}

// Close lets the cache evict the entries that this run used.
func (a *Archives) Close() {
	for _, held := range a.cache.held {
		held.Release()
	}
	if pending := a.cache.lookup; pending != nil {
		go func() {
			if found := <-pending; found.held != nil {
				found.held.Release()
			}
		}()
	}
	a.cache.held, a.cache.lookup = nil, nil
}

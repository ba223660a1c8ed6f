package archives

import (
	"fmt"
	"maps"
	"os"

	"allot/internal/ending"
	"allot/internal/launch"
	"allot/internal/unpack"
)

// cacheUse is this run's use of the cache.
type cacheUse struct {
	releases []func() // of the entries in use
}

// Finish tells the cache that the task has done all its work, and will not come back to its entries.
func (a *Archives) Finish() { a.Close() }

// halfUnpackedMark names a file that is there while an archive goes into the slot because the cache cannot be used.
// Its folder then stands where the link to the cache would, so a later run must finish it.
func (a *Archives) halfUnpackedMark() string { return fmt.Sprint("allot_unpacking_", a.index) }

func (a *Archives) throughCache(s launch.Setting, request unpack.Request) Action {
	c, cached := &a.current, request
	cached.CacheDir = cacheDir(s.Terms.Folders)
	if _, err := os.Lstat(a.halfUnpackedMark()); err == nil {
		c.cacheFailed = true
	}
	if !c.cacheFailed {
		if a.useCached(cached) {
			return Action{}
		}
		const mostCacheRuns = 3 // more than one, since another task may evict the entry before this one holds it
		c.cacheFailed = c.cacheRuns == mostCacheRuns
	}
	if a.measureSlot(s) {
		return Action{Save: true}
	}
	if !c.cacheFailed {
		c.cacheRuns++
		return a.helperFor(s, cached)
	}
	a.log.Warn().Msgf("cannot use the cache in %s, so %s goes into the slot", cached.CacheDir, request.Name)
	if err := os.WriteFile(a.halfUnpackedMark(), nil, 0o666); err != nil {
		return Action{Failure: ending.CannotSave(fmt.Errorf("cannot unpack %s: %w", request.Name, err))}
	}
	return a.helperFor(s, request)
}

func (a *Archives) useCached(request unpack.Request) (found bool) {
	dir, release, found := unpack.Cached(request)
	if !found {
		return false
	}
	if a.current.cacheRuns == 0 {
		a.log.Info().Msgf("%s is in the cache: nothing to unpack", request.Name)
	}
	folders := map[string]string{}
	maps.Copy(folders, a.folders)
	folders[request.Into] = dir
	a.folders, a.cache.releases = folders, append(a.cache.releases, release)
	linkIntoSlot(dir, request.Into)
	return true
}

// Close lets the cache evict the entries that this run used.
func (a *Archives) Close() {
	for _, release := range a.cache.releases {
		release()
	}
	a.cache.releases = nil
}

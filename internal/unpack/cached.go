package unpack

import (
	"errors"
	"os"
	"slices"

	"allot/internal/cache"
	"allot/internal/diskfull"
)

// Sharing is what a request says only for the cache's sake.
type Sharing struct{}

// Cached holds the archive's cache entry against eviction, until release or
// process death. It never waits and never reads the archive. If ok is false,
// call Run and ask again.
func Cached(req Request) (dir string, release func(), ok bool) {
	if req.CacheDir == "" {
		return "", nil, false
	}
	store, err := cache.Open(req.CacheDir, req.cacheLimits())
	if err != nil {
		return "", nil, false
	}
	digest, known := store.KnownDigest(req.Archive)
	if !known {
		return "", nil, false
	}
	held := store.Find(store.Key(digest, slices.Concat(req.Setup, req.Recipe)))
	if held == nil {
		return "", nil, false
	}
	if store.SweepDue() { // too slow for here; Run sweeps and unpacks nothing
		held.Release()
		return "", nil, false
	}
	return held.Dir, held.Release, true
}

func (req Request) cacheLimits() cache.Limits {
	return cache.Limits{MaxSize: req.MaxCacheSize, MaxAge: req.MaxCacheAge}
}

func (req Request) intoCache(progress *meter) error {
	info, err := os.Stat(req.Archive)
	if err != nil {
		return err
	}
	store, err := cache.Create(req.CacheDir, req.cacheLimits())
	if err != nil {
		return err
	}
	var held *cache.Held
	obtain := func() error {
		hashing := progress.phase(0, hashShare)
		hashing.total = info.Size()
		digest, err := store.Digest(req.Archive, hashing)
		if err != nil {
			return err
		}
		held, err = store.Obtain(store.Key(digest, slices.Concat(req.Setup, req.Recipe)), progress, func(dir string) error {
			if err := req.fill(dir, hashShare, progress); err != nil {
				return err
			}
			if now, _ := store.KnownDigest(req.Archive); now != digest {
				return errors.New("it changed while it was unpacked; run again once it is complete")
			}
			return nil
		})
		return err
	}
	if err = obtain(); diskfull.Caused(err) && store.MakeRoom() {
		err = obtain()
	}
	if err == nil {
		defer held.Release()
	}
	store.Sweep()
	return err
}

package unpack

import (
	"errors"
	"math"

	"allot/internal/cache"
	"allot/internal/host"
)

// entryBuilder builds one cache entry within the volunteer's disk preferences.
type entryBuilder struct {
	req       Request
	store     *cache.Cache
	key       cache.Key
	allowance *allowance // before the build; nil with no client
}

// mayBuild measures the room, and refuses an entry that an earlier try has shown to need more.
func (b *entryBuilder) mayBuild() error {
	if b.req.Disk.DataDir == "" {
		return nil
	}
	b.allowance = new(b.measureAllowance("", 0))
	return b.allowance.check(b.store.KnownNeed(b.key))
}

// measureAllowance leaves out a new entry in dir, which has taken so many bytes of the disk.
func (b *entryBuilder) measureAllowance(dir string, written uint64) allowance {
	r := allowance{preferences: b.req.Disk, free: math.Inf(1)}
	if free, err := host.FreeDisk(b.req.CacheDir); err == nil {
		r.free = float64(free + written)
	}
	if r.preferences.MaxUsedGB > 0 || r.preferences.MaxUsedPercent > 0 {
		r.used = float64(clientDiskUse(r.preferences.DataDir, dir))
	}
	return r
}

func (b *entryBuilder) build(dir string, progress *meter) error {
	err := b.req.fill(dir, limits{allowance: b.allowance, entries: maxEntries}, hashShare, progress)
	if short, ok := errors.AsType[*shortage](err); ok {
		err = b.wholeShortage(short.need)
	} else if err == nil && b.allowance != nil {
		err = b.checkBuilt(dir)
	}
	// The note comes before the builder's lock is dropped, so that a task which waits for it need not try too.
	if short, ok := errors.AsType[*shortage](err); ok {
		b.store.NoteNeed(b.key, short.need)
	} else if err == nil {
		b.store.ForgetNeed(b.key)
	}
	return err
}

// wholeShortage finds what the whole archive needs, after its first entries have passed the room.
func (b *entryBuilder) wholeShortage(soFar cache.Need) error {
	need, err := b.req.measureNeed()
	if err != nil {
		return err
	}
	need.Counted, need.Written = max(need.Counted, soFar.Counted), max(need.Written, soFar.Written)
	need.Partial = need.Partial || len(b.req.Setup) > 0
	return b.allowance.check(need)
}

// checkBuilt measures again, since the set-up command and other tasks have written meanwhile. It evicts
// before it gives up, which saves building the entry twice.
func (b *entryBuilder) checkBuilt(dir string) error {
	need := cache.Need{Counted: countedUse(dir, ""), Written: cache.DiskUse(dir)}
	err := b.measureAllowance(dir, need.Written).check(need)
	if err != nil && b.store.MakeRoom() {
		err = b.measureAllowance(dir, need.Written).check(need)
	}
	return err
}

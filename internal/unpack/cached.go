package unpack

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/rs/zerolog"

	"allot/internal/cache"
	"allot/internal/console"
	"allot/internal/diskfull"
	"allot/internal/image"
)

// Sharing is what a request says only for the cache's sake.
type Sharing struct {
	Inputs  []cache.Input // what Setup may read outside its own folder
	Private bool          // Setup may read any of the task's files, so no other task can use its result
	Task    cache.Task
	Logged  []cache.Note // notes that the log has already
}

// MayBeCached is false if Cached is sure to find nothing. It makes only a few short calls.
func MayBeCached(req Request) bool {
	store, err := cache.Open(req.CacheDir, req.cacheLimits())
	if err != nil {
		return false
	}
	_, known := store.KnownDigest(req.Archive)
	return known
}

// ForgetEarlierTask must come before a new task first asks for an archive, so that it is not taken
// for a restart of the task that had its slot before.
func ForgetEarlierTask(req Request) {
	if store, err := cache.Open(req.CacheDir, req.cacheLimits()); err == nil {
		store.Forget(req.Sharing.Task)
	}
}

// Cached holds the archive's cache entry against eviction, until release or process death. It never
// waits for another task and reads no large file, but it looks at each file of the entry. If it
// returns no entry, call Run and ask again. The notes are for the log.
func Cached(req Request) (held *cache.Held, notes []cache.Note) {
	store, err := cache.Open(req.CacheDir, req.cacheLimits())
	if err != nil {
		return nil, nil
	}
	digest, known := store.KnownDigest(req.Archive)
	if !known {
		return nil, nil
	}
	want, err := req.want(store, digest, store.KnownFingerprint, func(note cache.Note) { notes = append(notes, note) })
	if err != nil {
		return nil, nil
	}
	// Find comes first, so that the entry counts as used and its own age calls for no sweep.
	if held = store.Find(want); held != nil && store.SweepDue() { // a sweep is too slow for here; Run sweeps and unpacks nothing
		held.Release()
		return nil, notes
	}
	return held, notes
}

// LogCacheNote writes one of the notes that Cached returns.
func LogCacheNote(log zerolog.Logger, note cache.Note) {
	if note.Routine {
		log.Info().Msg(note.Text)
	} else {
		log.Warn().Msg(note.Text)
	}
}

func (req Request) cacheLimits() cache.Limits {
	return cache.Limits{MaxSize: req.MaxCacheSize, MaxAge: req.MaxCacheAge}
}

// want describes the entry for an archive with this digest. log gets each note that is news.
func (req Request) want(store *cache.Cache, digest string, fingerprint func(path string) (string, error), log func(cache.Note)) (cache.Want, error) {
	var files []string
	for _, input := range req.Sharing.Inputs {
		if input.Kind == cache.FileInKey {
			text, err := fingerprint(input.Path)
			if err != nil {
				return cache.Want{}, err
			}
			files = append(files, text)
		}
	}
	var kind []string
	if req.Image { // the same file can be unpacked as a plain archive, and can hold an image for each architecture
		kind = []string{"image for " + runtime.GOARCH}
	}
	logged := slices.Clone(req.Sharing.Logged)
	return cache.Want{
		Key: store.Key(digest, slices.Concat(req.Setup, files, req.Recipe, kind)), SetupWords: len(req.Setup),
		Inputs: req.Sharing.Inputs, Private: req.Sharing.Private, Task: req.Sharing.Task,
		Log: func(note cache.Note) {
			if note.Text = cmp.Or(req.Name, req.Archive) + ": " + note.Text; !slices.Contains(logged, note) {
				logged = append(logged, note)
				log(note)
			}
		},
	}, nil
}

func (req Request) intoCache(progress *meter) error {
	err := req.fillCache(progress)
	// Whichever write has found the disk full, the slot is worth a try only if it is on another one.
	if diskfull.Caused(err) && !onSameDisk(req.CacheDir, ".") {
		return fmt.Errorf("%w: %w", ErrNoCache, err)
	}
	return err
}

func (req Request) fillCache(progress *meter) error {
	store, err := cache.Create(req.CacheDir, req.cacheLimits())
	if err != nil {
		return err
	}
	held, err := req.obtain(store, progress)
	if _, short := errors.AsType[*shortage](err); (short || diskfull.Caused(err)) && store.MakeRoom() {
		held, err = req.obtain(store, progress)
	}
	if err == nil {
		defer held.Release()
	}
	store.Sweep()
	return err
}

func (req Request) obtain(store *cache.Cache, progress *meter) (*cache.Held, error) {
	sizeOf := fileSize
	if req.Image {
		sizeOf = image.FileSize
	}
	size, err := sizeOf(req.Archive) // refuses a pipe, on which hashing would wait for ever
	if err != nil {
		return nil, err
	}
	hashing := progress.phase(0, hashShare)
	hashing.total = size
	digest, err := store.Digest(req.Archive, hashing)
	if err != nil {
		return nil, err
	}
	log := console.NewLog(os.Stderr, false)
	want, err := req.want(store, digest, store.Fingerprint, func(note cache.Note) { LogCacheNote(log, note) })
	if err != nil {
		return nil, err
	}
	builder := &entryBuilder{req: req, store: store, key: want.Key}
	want.MayBuild = builder.mayBuild
	return store.Obtain(want, progress, func(dir string) error {
		if err := builder.build(dir, progress); err != nil {
			return err
		}
		if now, _ := store.KnownDigest(req.Archive); now != digest {
			return errors.New("it changed while it was unpacked; run again once it is complete")
		}
		return nil
	})
}

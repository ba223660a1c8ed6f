// Package archives owns how far a task has come with unpacking its inputs and zipping its outputs. It
// says which helper must run next, and package unpack does the work inside that helper.
package archives

import (
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/rs/zerolog"

	"allot/internal/boinc"
	"allot/internal/conda"
	"allot/internal/ending"
	"allot/internal/job"
	"allot/internal/launch"
	"allot/internal/size"
	"allot/internal/slotnames"
	"allot/internal/state"
	"allot/internal/taskfiles"
	"allot/internal/unpack"
)

// Archives goes through a job's archives in order. One goroutine must make all calls.
type Archives struct {
	job *job.Job
	log zerolog.Logger

	// These have the meanings of the same fields of state.State.
	unpacked  int
	uncached  []int
	removed   []string
	slotBytes *uint64
	setUpIn   string
	prepared  bool // an earlier run had unpacked everything

	index     int // of the archive in progress
	current   attempt
	folders   map[string]string
	activated map[int]conda.Changes
	cache     cacheUse
	zipped    bool
}

// attempt is what this run has tried with one archive.
type attempt struct {
	cacheRuns   int    // helpers that were to fill the cache
	whyUncached string // set if the cache has failed, so the archive goes into the slot
	intoSlot    bool   // the last helper unpacked there
	hit         bool   // it was in the cache already
	intoChecked bool
	inPlace     bool
	activation  *conda.Request // set once its helper has been asked for
	unsaved     bool           // the last save failed, so a restart would unpack the archive again
}

func (c *attempt) cacheFailed() bool { return c.whyUncached != "" }

// Action is what must happen next. With no field set, there is nothing left to do.
type Action struct {
	Helper  *launch.Helper // run it, and tell HelperEnded
	Save    bool           // save the state, and ask again once that has ended
	Wait    bool           // the cache is being checked: attend to events, and ask again at once
	Failure *ending.Ending
}

// New returns the archives of a job that has not begun.
func New(j *job.Job, log zerolog.Logger) *Archives { return &Archives{job: j, log: log} }

// Restore takes the archives' part of a saved state.
func (a *Archives) Restore(saved state.State) {
	a.unpacked, a.slotBytes, a.prepared = saved.Unpacked, saved.SlotBytes, saved.Prepared
	a.uncached, a.removed = slices.Clone(saved.Uncached), slices.Clone(saved.Removed)
	a.setUpIn = saved.SetUpIn
}

// SaveTo fills in the archives' part of the state. Later calls change nothing that it has handed out.
func (a *Archives) SaveTo(now *state.State) {
	now.Unpacked, now.SlotBytes, now.Uncached, now.Removed = a.unpacked, a.slotBytes, slices.Clip(a.uncached), slices.Clip(a.removed)
	now.SetUpIn = a.setUpIn
}

// Folders returns where each cached archive is, by its "into". Later calls do not change the map.
func (a *Archives) Folders() map[string]string { return a.folders }

// Unpacking reports whether an archive is still to be put in place.
func (a *Archives) Unpacking() bool { return a.index < len(a.job.Unpacks) }

// Unpack returns the next thing to do for the archive in progress. Call it while Unpacking is true.
func (a *Archives) Unpack(s launch.Setting) Action {
	archive := a.job.Unpacks[a.index]
	name := archive.Archive.Expand(s.Values(launch.NoStep))
	if !a.current.intoChecked && !archive.Image {
		if err := checkInto(slotnames.New(s.Names(a.index)), archive.Into); err != nil {
			return Action{Failure: ending.BadInput(fmt.Errorf("cannot unpack %s: %w", name, err), boinc.ExitWrapperFailed)}
		}
		a.current.intoChecked = true
	}
	if !a.current.inPlace {
		if action := a.putInPlace(s, archive, name); action != (Action{}) {
			return action
		}
		a.current.inPlace = true
	}
	a.notePlace(s)
	// Finding the archive in the cache again costs little, so this need not be saved until just before the first step.
	if a.record(archive, name) && !a.current.hit {
		return Action{Save: true}
	}
	a.removeSpentFiles(archive, name)
	if action := a.activate(s, archive, name); action != (Action{}) {
		return action
	}
	a.index, a.current = a.index+1, attempt{}
	return Action{}
}

// NoteSave takes the error of the last save, or nil. Call it before Unpack.
func (a *Archives) NoteSave(failure error) { a.current.unsaved = failure != nil }

// removeSpentFiles does nothing until the state is saved. Otherwise a crash could leave neither the archive nor the
// record that it was unpacked.
func (a *Archives) removeSpentFiles(archive job.Unpack, name string) {
	remove := archive.Remove && !archive.Cache && !a.prepared
	if a.current.unsaved {
		if _, err := os.Lstat(name); err == nil && remove {
			a.log.Warn().Msgf("%s is not removed: the state could not be saved, so a restart needs it", name)
		}
		return
	}
	if slices.Contains(a.uncached, a.index) { // an earlier run may have had to leave the mark
		_ = os.Remove(a.halfUnpackedMark())
	}
	if remove {
		_ = taskfiles.Remove(name)
	}
}

// checkInto refuses to unpack into a folder whose name already belongs to Allot, the client or the task. The archive's
// own name is allowed, since a cached folder need not be in the slot.
func checkInto(rule *slotnames.Rule, into string) error {
	place := rule.Place(into)
	owner := rule.Owner(place)
	if rule.IsOutputLink(place) {
		owner = slotnames.Output
	}
	if owner == slotnames.Nobody || owner == slotnames.Archive {
		return nil
	}
	return fmt.Errorf("its folder %.200q has the name of %s; choose another `into`", into, owner)
}

func (a *Archives) putInPlace(s launch.Setting, archive job.Unpack, name string) Action {
	_, err := os.Lstat(name)
	switch {
	case s.Box.Restricts() && isClosedToSteps(boinc.Resolve(name)):
		return Action{Failure: ending.BadInput(fmt.Errorf("cannot unpack %s: it lies outside the sandbox; make it a file of the task", name), boinc.ExitWrapperFailed)}
	case err != nil && slices.Contains(a.removed, name) && a.hasMoved(s):
		a.log.Warn().Msgf("the task's folder has moved, and %s is removed, so its environment still names %s; move the folder back if that fails", name, a.setUpIn)
	case err != nil && (archive.Optional || slices.Contains(a.removed, name)):
	case archive.Cache && !slices.Contains(a.uncached, a.index): // at every start: the entry may have been evicted meanwhile
		return a.throughCache(s, newRequest(s, archive, name))
	case a.index >= a.unpacked:
		if a.measureSlot(s) {
			return Action{Save: true}
		}
		return a.helperFor(s, newRequest(s, archive, name))
	case a.hasMoved(s):
		return a.unpackAgain(s, archive, name)
	}
	return Action{}
}

// isClosedToSteps reports whether the sandbox denies steps a file. Ask this of each archive, since the helper that
// unpacks it runs outside the sandbox.
func isClosedToSteps(path string) bool {
	file, err := taskfiles.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err == nil {
		file.Close()
	}
	return os.IsPermission(err)
}

// measureSlot notes the slot's size before an archive is begun, so that a restart does not count half
// of the archive against the disk bound. It reports whether there is news to save.
func (a *Archives) measureSlot(s launch.Setting) (news bool) {
	if news = s.Terms.DiskBound >= 1 && a.slotBytes == nil; news {
		a.slotBytes = new(boinc.DiskUse())
	}
	return news
}

func (a *Archives) helperFor(s launch.Setting, request unpack.Request) Action {
	if bound := uint64(min(s.Terms.DiskBound, size.Max)); bound > 0 && request.CacheDir == "" {
		request.MaxBytes = bound - min(*a.slotBytes, bound-1)
	}
	request.Names, request.StockRules = s.Names(a.index), a.job.Format == job.XML
	a.current.intoSlot = request.CacheDir == ""
	if s.Box.Restricts() && len(request.Setup) > 0 {
		request.Sandbox = &unpack.Sandbox{Policy: s.Box.Policy(), Holds: s.Box.Support().Report()}
	}
	return Action{Helper: &launch.Helper{
		Name: "unpacking " + request.Name, Spec: helperSpec(unpackRole, request), Unconfined: true,
		Trusted: len(request.Setup) == 0, // a set-up command is the project's own program, and may exit with 0 when the host shuts down
	}}
}

// record notes that the archive is in place, and reports whether there is news to save.
func (a *Archives) record(archive job.Unpack, name string) (news bool) {
	if a.current.cacheFailed() && !slices.Contains(a.uncached, a.index) {
		a.uncached, news = append(a.uncached, a.index), true
	}
	if a.index >= a.unpacked {
		a.unpacked, a.slotBytes, news = a.index+1, nil, true
		if archive.Remove && !slices.Contains(a.removed, name) {
			a.removed = append(a.removed, name)
		}
	}
	return news
}

// Zip returns the helper that zips the outputs, the first time that it is called for a job that has some.
func (a *Archives) Zip(s launch.Setting) *launch.Helper {
	zip := a.job.Zip
	if zip == nil || a.zipped {
		return nil
	}
	a.zipped = true
	request := unpack.ZipRequest{Archive: boinc.Resolve(zip.Archive), Patterns: zip.Patterns, Names: s.Names(a.index), StockRules: a.job.Format == job.XML}
	return &launch.Helper{Name: "zipping " + zip.Archive, Spec: helperSpec(zipRole, request), Trusted: true}
}

// HelperFinished notes that the last helper has succeeded. An archive that went into the cache must
// still be looked up there.
func (a *Archives) HelperFinished() { a.current.inPlace = a.current.inPlace || a.current.intoSlot }

// HelperFailed takes the exit code of the last helper, and reports whether there is another way to try.
func (a *Archives) HelperFailed(exitCode int) (canGoOn bool) {
	why, known := map[int]string{exitNoCache: cacheUnusable, exitCacheFull: cacheFull}[exitCode]
	if canGoOn = known && a.Unpacking() && !a.current.intoSlot; canGoOn {
		a.current.whyUncached = why
	}
	return canGoOn
}

// Unpacking earns no credit, so it fills only the start of the progress bar.
const unpackShare = 0.01

// Progress turns a helper's own progress into that of the whole job.
func (a *Archives) Progress(fraction float64) float64 {
	if !a.Unpacking() {
		return 0
	}
	return unpackShare * (float64(a.index) + fraction) / float64(len(a.job.Unpacks))
}

// Package unpack unpacks a task's archives, into its slot or the host's cache,
// and zips its outputs. Run and Zip are meant for a process of their own, which
// may be stopped or killed at any moment; running them again is always safe.
package unpack

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"time"

	"allot/internal/cache"
	"allot/internal/diskfull"
	"allot/internal/slotnames"
	"allot/internal/terms"
)

// ErrNoCache is wrapped by an error that unpacking without the cache may avoid.
var ErrNoCache = cache.ErrUnusable

// Request describes one unpack.
type Request struct {
	Archive      string         // a resolved path
	Name         string         // the logical name, for messages
	Into         string         // not used with a cache
	CacheDir     string         // empty: no cache
	MaxCacheSize uint64         // 0: no bound
	MaxCacheAge  time.Duration  // 0: no bound
	Setup        []string       // run once in the unpacked folder; may hold DirMacro
	Sandbox      *Sandbox       // for Setup; nil with none
	Recipe       []string       // what else the result of Setup depends on; part of the cache's key
	Sharing      Sharing        // not used without a cache
	Image        bool           // the archive is a container image
	Activate     bool           // for the caller: see ProgramDirs
	Names        slotnames.Task // what the archive must keep away from, in the slot
	StockRules   bool           // for a job.xml: allow what the stock wrapper allows, where no output is lost by it
	Threads      int
	ProgressFile string // gets "done/total"; may be empty

	Disk        terms.DiskPreferences // they bound the cache
	MaxBytes    uint64                // it bounds the slot: what is left of the disk bound; 0: no bound
	WhyUncached string                // for an archive that was meant for the cache: the cause, and its remedy
}

// The heap is mostly a zip's index or a decompressor's window, and by default
// garbage could double it.
const gcPercent = 15

// Run unpacks the archive and runs its set-up command. When it returns nil,
// the result is whole and on disk.
func Run(req Request) error {
	req.Threads = min(max(1, req.Threads), runtime.NumCPU())
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(req.Threads))
	defer debug.SetGCPercent(debug.SetGCPercent(gcPercent))

	progress := startMeter(req.ProgressFile)
	defer progress.stop()
	run := req.intoSlot
	if req.CacheDir != "" {
		run = req.intoCache
	}
	if err := run(progress); err != nil {
		return explain("unpack", cmp.Or(req.Name, req.Archive), err)
	}
	progress.Advance(1)
	return nil
}

func (req Request) intoSlot(progress *meter) error {
	bound := limits{bytes: req.MaxBytes, whyUncached: req.WhyUncached, entries: maxEntries}
	if req.Image {
		return req.imageIntoSlot(bound, progress)
	}
	into := cmp.Or(req.Into, ".")
	if _, err := os.Readlink(into); err == nil && cache.Contains(into) {
		if err := os.Remove(into); err != nil { // from an earlier run that used the cache
			return err
		}
	}
	if cache.Contains(into) {
		return fmt.Errorf("%s lies in a cached folder, which other tasks share; choose another `into`", into)
	}
	if err := makeInsideSlot(into); err != nil {
		return err
	}
	return req.fill(into, bound, 0, progress)
}

// makeInsideSlot refuses a path that a link, perhaps an earlier archive's, leads out of the slot.
func makeInsideSlot(dir string) error {
	if filepath.IsAbs(dir) {
		return os.MkdirAll(dir, 0o777)
	}
	slot, err := os.OpenRoot(".")
	if err != nil {
		return err
	}
	defer slot.Close()
	if err := slot.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("%w; `into` must be a folder inside the task's own", err)
	}
	return nil
}

// These shares of the progress bar are rough guesses at the time taken.
const (
	hashShare  = 0.1
	setupShare = 0.1
	flushShare = 0.02
)

// fill does the work that the slot and the cache have in common.
func (req Request) fill(dir string, bound limits, alreadyDone float64, progress *meter) error {
	end := 1 - flushShare
	if len(req.Setup) > 0 {
		end -= setupShare
	}
	flush, err := startFlushing(dir)
	if err != nil {
		return err
	}
	defer flush.close()
	var remarks remarks
	var slotGuard *guard
	if req.CacheDir == "" && !req.Image {
		slotGuard = &guard{rule: slotnames.New(req.Names), stockRules: req.StockRules, remarks: &remarks}
	}
	out, err := openTree(dir, flush, slotGuard, &remarks)
	if err != nil {
		return err
	}
	defer out.close()
	unpack := extract
	if req.Image {
		unpack = extractImage
	}
	err = unpack(req.Archive, out, req.Threads, bound, progress.phase(alreadyDone, end))
	if remarks.print(cmp.Or(req.Name, req.Archive)); err != nil {
		return err
	}
	if len(req.Setup) > 0 {
		if err := runSetup(req.Setup, dir, req.Sandbox); err != nil {
			return err
		}
	}
	return flush.finish()
}

func explain(action, name string, err error) error {
	if diskfull.Caused(err) {
		return fmt.Errorf("cannot %s %s: the disk is full (%w); free some space on it", action, name, err)
	}
	return fmt.Errorf("cannot %s %s: %w", action, name, err)
}

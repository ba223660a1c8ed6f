package cache

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"allot/internal/fspath"
	"allot/internal/testkit"
	"allot/internal/testkit/seeded"
)

type noProgress struct{}

func (noProgress) Fraction() float64 { return 0 }
func (noProgress) Advance(float64)   {}

const entrySize = 64 << 10

func buildData(dir string) error {
	return os.WriteFile(filepath.Join(dir, "data"), make([]byte, entrySize), 0o644)
}

func want(c *Cache, name string) Want { return Want{Key: c.Key(name, nil)} }

func create(t *testing.T, dir string, limits Limits) *Cache {
	c, err := Create(dir, limits)
	testkit.Check(t, err)
	return c
}

func obtain(t *testing.T, c *Cache, name string) *Held {
	held, err := c.Obtain(want(c, name), noProgress{}, buildData)
	testkit.Check(t, err)
	return held
}

// TestMain can also be another task. That builds the entry "shared" until it
// reads a byte, and then holds it until it is killed.
func TestMain(m *testing.M) {
	dir := os.Getenv("CACHE_TEST_DIR")
	if dir == "" {
		os.Exit(m.Run())
	}
	c, err := Create(dir, Limits{})
	if err != nil {
		panic(err)
	}
	held, err := c.Obtain(want(c, "shared"), noProgress{}, func(dir string) error {
		fmt.Println(dir)
		_, _ = os.Stdin.Read(make([]byte, 1))
		return buildData(dir)
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(held.Dir)
	_, _ = io.Copy(io.Discard, os.Stdin)
	held.Release()
}

type otherTask struct {
	*exec.Cmd
	dir    string
	finish func()
}

func startBuilder(t *testing.T, cacheDir string) (task otherTask) {
	task.Cmd = exec.Command(os.Args[0])
	task.Env = append(os.Environ(), "CACHE_TEST_DIR="+cacheDir)
	in, err := task.StdinPipe()
	testkit.Check(t, err)
	out, err := task.StdoutPipe()
	testkit.Check(t, err)
	testkit.Check(t, task.Start())
	t.Cleanup(task.kill)
	_, err = fmt.Fscanln(out, &task.dir)
	testkit.Check(t, err)
	task.finish = func() {
		_, _ = fmt.Fprintln(in)
		_, err := fmt.Fscanln(out, new(string))
		testkit.Check(t, err)
	}
	return task
}

func (task otherTask) kill() {
	_ = testkit.SignalChild(task.Process, syscall.SIGKILL)
	_ = task.Wait()
}

func TestSuspendedBuilderDoesNotBlockOthers(t *testing.T) {
	dir := t.TempDir()
	builder := startBuilder(t, dir)
	testkit.Check(t, testkit.SignalChild(builder.Process, syscall.SIGSTOP))
	c := create(t, dir, Limits{})
	c.patience = 200 * time.Millisecond
	own := obtain(t, c, "shared")
	c.Sweep()
	if own.Dir == builder.dir || !fspath.Exists(builder.dir) {
		t.Fatalf("the suspended builder lost %s", builder.dir)
	}

	testkit.Check(t, testkit.SignalChild(builder.Process, syscall.SIGCONT))
	builder.finish()
	c.Sweep()
	if !fspath.Exists(own.Dir) || !fspath.Exists(builder.dir) {
		t.Fatal("a sibling in use was evicted")
	}
	own.Release()
	builder.kill()
	c.Sweep()
	if got := c.entries(); !slices.Equal(got, []entry{entry(builder.dir)}) {
		t.Fatalf("want one sibling left, got %q", got)
	}
}

func TestSlowBuilderIsWaitedFor(t *testing.T) {
	c := create(t, t.TempDir(), Limits{})
	synctest.Test(t, func(t *testing.T) {
		building := make(chan string)
		var builder sync.WaitGroup
		defer builder.Wait()
		builder.Go(func() {
			defer close(building)
			if _, err := c.Obtain(want(c, "shared"), noProgress{}, func(dir string) error {
				building <- dir
				time.Sleep(2 * c.patience)
				return buildData(dir)
			}); err != nil {
				t.Error(err)
			}
		})
		if first, held := <-building, obtain(t, c, "shared"); held.Dir != first {
			t.Errorf("built %s beside a live builder", held.Dir)
		}
	})
}

func TestDeathReleasesWhatATaskHeld(t *testing.T) {
	for _, finished := range []bool{false, true} {
		dir := t.TempDir()
		c := create(t, dir, Limits{MaxSize: 1})
		builder := startBuilder(t, dir)
		if finished {
			builder.finish()
		}
		if c.Sweep(); !fspath.Exists(builder.dir) {
			t.Fatal("evicted while in use")
		}
		builder.kill()
		if c.Sweep(); len(c.entries()) > 0 {
			t.Fatalf("left %q", c.entries())
		}
	}
}

func TestEntryWithoutASoundMarkIsRebuilt(t *testing.T) {
	c := create(t, t.TempDir(), Limits{})
	for name, spoil := range map[string]func(entry) error{
		"torn mark":      func(e entry) error { return os.Truncate(e.wholeFile(), 30) },
		"deleted folder": func(e entry) error { return os.RemoveAll(string(e)) },
	} {
		held := obtain(t, c, name)
		held.Release()
		testkit.Check(t, spoil(entry(held.Dir)))
		if c.Find(want(c, name)) != nil || !fspath.Exists(obtain(t, c, name).Dir+"/data") {
			t.Fatalf("an entry with a %s was taken for whole", name)
		}
	}
}

func TestMovedCacheIsNotUsed(t *testing.T) {
	dir := t.TempDir()
	obtain(t, create(t, dir+"/old", Limits{}), "a").Release()
	testkit.Check(t, os.Rename(dir+"/old", dir+"/new"))
	if c := create(t, dir+"/new", Limits{}); c.Find(want(c, "a")) != nil {
		t.Fatal("found an entry that was set up at another path")
	}
}

func TestMemosOfFilesThatAreGoneArePruned(t *testing.T) {
	dir := t.TempDir()
	c, old := create(t, dir, Limits{}), time.Now().Add(-2*sweepEvery)
	for _, path := range []string{dir + "/kept", dir + "/gone"} {
		testkit.Check(t, os.WriteFile(path, nil, 0o644))
		_, err := c.Digest(path, io.Discard)
		testkit.Check(t, err)
		testkit.Check(t, os.Chtimes(c.memoFile(path), old, old))
	}
	testkit.Check(t, os.Remove(dir+"/gone"))
	c.Sweep()
	if digest, _ := c.KnownDigest(dir + "/kept"); digest != hashText("") || fspath.Exists(c.memoFile(dir+"/gone")) {
		t.Fatal("pruned the wrong memo")
	}
}

func TestHeldEntriesSurviveConstantEviction(t *testing.T) {
	c := create(t, t.TempDir(), Limits{MaxSize: 1})
	var tasks sync.WaitGroup
	var lost atomic.Int32
	for task := range 4 {
		tasks.Go(func() {
			for round := range 15 {
				held, err := c.Obtain(want(c, fmt.Sprint((task+round)%2)), noProgress{}, buildData)
				if err != nil {
					t.Error(err)
					return
				}
				if c.Sweep(); !fspath.Exists(held.Dir + "/data") {
					lost.Add(1)
				}
				held.Release()
				c.Sweep()
			}
		})
	}
	if tasks.Wait(); lost.Load() > 0 {
		t.Fatalf("%d entries were evicted while held", lost.Load())
	}
}

func TestSweepEvictsTheLongestUnusedAndNoMore(t *testing.T) {
	c := create(t, t.TempDir(), Limits{})
	seeded.Check(t, func(r *rapid.T) {
		days := rapid.SliceOfNDistinct(rapid.IntRange(0, 9), 1, 4, rapid.ID).Draw(r, "days unused")
		room, maxDays := rapid.IntRange(0, 4).Draw(r, "room"), rapid.IntRange(0, 9).Draw(r, "max days")
		c.limits = Limits{uint64(room*entrySize + entrySize/2), time.Duration(maxDays*24+12) * time.Hour}
		c.MakeRoom()
		slices.Sort(days)
		dirs, inUse := make([]string, len(days)), make([]bool, len(days))
		for i, age := range days {
			held := obtain(t, c, fmt.Sprint(i))
			if dirs[i], inUse[i] = held.Dir, rapid.Bool().Draw(r, "in use"); inUse[i] {
				room--
				defer held.Release()
			} else {
				held.Release()
			}
			then := time.Now().Add(-time.Duration(age) * 24 * time.Hour)
			testkit.Check(t, os.Chtimes(entry(held.Dir).wholeFile(), then, then))
		}
		c.Sweep()
		for i, age := range days { // newest first
			if !inUse[i] {
				room--
			}
			if want := inUse[i] || room >= 0 && age <= maxDays; fspath.Exists(dirs[i]) != want {
				r.Fatalf("entry %d: kept should be %v", i, want)
			}
		}
	})
}

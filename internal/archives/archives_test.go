package archives

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"allot/internal/boinc"
	"allot/internal/job"
	"allot/internal/launch"
	"allot/internal/slotnames"
	"allot/internal/state"
	"allot/internal/terms"
	"allot/internal/unpack"
)

// testTask drives the archives as the loop does, but runs their helpers in this process.
type testTask struct {
	*Archives
	t       *testing.T
	setting launch.Setting
	saved   state.State
}

// newTestTask makes a slot with these archives. Each holds one file, named after it.
func newTestTask(t *testing.T, unpacks ...job.Unpack) *testTask {
	folders := terms.Folders{Slot: t.TempDir(), Project: t.TempDir()}
	t.Chdir(folders.Slot)
	for _, u := range unpacks {
		var data bytes.Buffer
		archive := zip.NewWriter(&data)
		_, err := archive.Create(strings.TrimSuffix(string(u.Archive), ".zip") + ".txt")
		must(t, errors.Join(err, archive.Close()))
		if !u.Optional {
			write(t, string(u.Archive), data.String())
		}
	}
	task := &testTask{t: t, setting: launch.Setting{Job: &job.Job{Unpacks: unpacks}, Terms: &terms.Terms{Folders: folders}, Scratch: t.TempDir()}}
	task.Archives = New(task.setting.Job, zerolog.Nop())
	t.Cleanup(func() { task.Close(); makeWritable(folders.Project) })
	return task
}

// makeWritable lets the test delete a cache, whose entries are read-only.
func makeWritable(dir string) {
	_ = filepath.WalkDir(dir, func(path string, _ os.DirEntry, _ error) error { return os.Chmod(path, 0o777) })
}

func (t *testTask) restart() {
	t.Close()
	t.Archives = New(t.setting.Job, zerolog.Nop())
	t.Restore(t.saved)
}

// next carries out one action, and names it: "save", "slot", "cache", or "" for none.
func (t *testTask) next() string {
	action := t.Unpack(t.setting)
	for action.Wait {
		action = t.Unpack(t.setting)
	}
	switch {
	case action.Failure != nil:
		t.t.Fatal(action.Failure.Err)
	case action.Save:
		t.SaveTo(&t.saved)
		return "save"
	case action.Helper != nil:
		if err := t.run(action.Helper); err == nil {
			t.HelperFinished()
		} else if !t.HelperFailed(HelperStatus(err)) {
			t.t.Fatal(err)
		}
		return destination(t.request(action))
	}
	return ""
}

func destination(request unpack.Request) string {
	if request.CacheDir != "" {
		return "cache"
	}
	return "slot"
}

func (t *testTask) run(helper *launch.Helper) error {
	isHelper, err := RunHelper(helper.Spec.Args)
	if !isHelper {
		t.t.Fatalf("%q is no helper", helper.Spec.Args)
	}
	return err
}

func (t *testTask) request(action Action) (request unpack.Request) {
	t.t.Helper()
	if action.Helper == nil {
		t.t.Fatalf("got %+v, want a helper", action)
	}
	must(t.t, withRequest(action.Helper.Spec.Args, func(r unpack.Request) error { request = r; return nil }))
	return request
}

func (t *testTask) unpackAll() string {
	var actions []string
	for t.Unpacking() {
		if actions = append(actions, t.next()); len(actions) > 50 {
			t.t.Fatalf("no end to %q", actions)
		}
	}
	return strings.Join(strings.Fields(strings.Join(actions, " ")), " ")
}

func (t *testTask) expect(want string) {
	t.t.Helper()
	if got := t.unpackAll(); got != want {
		t.t.Fatalf("the actions were %q, want %q", got, want)
	}
}

func (t *testTask) cacheDir() string { return CacheDir(t.setting.Terms.Folders) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o666))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

var cachedEnv = job.Unpack{Archive: "env.zip", Into: "env", Cache: true}

func TestArchivesGoIntoTheSlotOnce(t *testing.T) {
	task := newTestTask(t, job.Unpack{Archive: "a.zip", Into: ".", Remove: true},
		job.Unpack{Archive: "absent.zip", Optional: true}, job.Unpack{Archive: "b.zip", Into: "data"})
	task.expect("slot save save slot save")
	if !exists("a.txt") || !exists("data/b.txt") || exists("a.zip") || !exists("b.zip") {
		t.Error("a file is missing, or the wrong archive was removed")
	}
	task.restart()
	task.expect("")
	task.saved = state.State{Removed: task.saved.Removed} // a fresh start, which cannot have a.zip back
	task.restart()
	task.expect("save save slot save")
}

func TestCrashAtAnyPointLosesNothing(t *testing.T) {
	for _, cacheWorks := range []bool{true, false} {
		for crashAt, more := 0, true; more; crashAt++ {
			task := newTestTask(t, job.Unpack{Archive: "a.zip", Into: ".", Remove: true}, cachedEnv)
			if task.setting.Terms.DiskBound = 1e9; !cacheWorks {
				write(t, task.cacheDir(), "in the way")
			}
			for range crashAt {
				task.next()
			}
			if more = task.Unpacking(); more {
				task.Unpack(task.setting) // the crash comes before this action is carried out
			}
			task.restart()
			task.unpackAll()
			task.SaveTo(&task.saved) // as the task does before its first step
			env := task.Folders()["env"]
			if !cacheWorks {
				env = "env"
			}
			if !exists("a.txt") || exists("a.zip") || !exists(filepath.Join(env, "env.txt")) || task.saved.Unpacked != 2 {
				t.Errorf("with a cache: %v, and a crash after %d actions: the state is %+v", cacheWorks, crashAt, task.saved)
			}
		}
	}
}

func TestCacheIsAskedAtEveryStart(t *testing.T) {
	task := newTestTask(t, cachedEnv)
	task.expect("cache save")
	task.restart()
	task.expect("")
	task.saved = state.State{} // a new task, whose hit needs no save of its own
	task.restart()
	task.expect("")
	task.SaveTo(&task.saved)

	task.restart()
	makeWritable(task.cacheDir())
	must(t, os.RemoveAll(task.cacheDir()))
	task.expect("cache")
	if dir := task.Folders()["env"]; !strings.HasPrefix(dir, task.cacheDir()) || !exists(filepath.Join(dir, "env.txt")) {
		t.Errorf("the archive is not in %q", dir)
	}
}

func TestArchiveThatWasBegunInTheSlotStaysThere(t *testing.T) {
	task := newTestTask(t, cachedEnv)
	write(t, task.cacheDir(), "in the way")
	if got := task.next() + " " + task.next(); got != "cache slot" {
		t.Fatalf("the actions were %q", got)
	}
	must(t, os.Remove(task.cacheDir()))
	task.restart()
	task.expect("slot save")
	task.restart()
	if task.expect(""); exists("allot_unpacking_0") || len(task.Folders()) > 0 {
		t.Errorf("the mark is left, or the folders are %v", task.Folders())
	}
}

func TestEntryThatIsAlwaysEvictedGoesIntoTheSlot(t *testing.T) {
	task := newTestTask(t, cachedEnv)
	for _, want := range []string{"cache", "cache", "cache", "slot"} {
		if got := destination(task.request(task.Unpack(task.setting))); got != want {
			t.Fatalf("it goes into the %s, want the %s", got, want)
		}
		task.HelperFinished()
	}
}

func TestOnlyALackOfCacheIsWorkedAround(t *testing.T) {
	task := newTestTask(t, cachedEnv)
	task.Unpack(task.setting)
	if task.HelperFailed(HelperStatus(errors.New("damaged"))) || !task.HelperFailed(HelperStatus(fmt.Errorf("cannot: %w", unpack.ErrNoCache))) {
		t.Error("the two failures of a helper are mixed up")
	}
	if task.Unpack(task.setting); task.HelperFailed(exitNoCache) {
		t.Error("a failure in the slot would be tried for ever")
	}
}

func TestHalfAnArchiveDoesNotCountAgainstTheDiskBound(t *testing.T) {
	task := newTestTask(t, job.Unpack{Archive: "a.zip"}, job.Unpack{Archive: "b.zip"})
	task.setting.Terms.DiskBound = 10_000
	left := 10_000 - boinc.DiskUse()
	task.next()
	write(t, "half", strings.Repeat("x", 3000))
	task.restart()
	if got := task.request(task.Unpack(task.setting)).MaxBytes; got != left {
		t.Errorf("the first archive may take %d bytes, want %d", got, left)
	}
	for range 4 { // the helper, its save, the move to the next archive, and the save of the new size
		task.next()
	}
	if got := task.request(task.Unpack(task.setting)).MaxBytes; got != left-3000 {
		t.Errorf("the second may take %d bytes, want %d", got, left-3000)
	}
	if got := task.Progress(0.5); got != 0.0075 {
		t.Errorf("half way through it, the progress is %g", got)
	}
}

func TestSetUpCommandGetsItsOwnFolderAndIsNotTrusted(t *testing.T) {
	task := newTestTask(t, job.Unpack{Archive: "env.zip", Into: "env", Cache: true, Setup: []job.Text{"prepare", "${dir:env}"}})
	action := task.Unpack(task.setting)
	if request := task.request(action); request.Setup[1] != unpack.DirMacro || action.Helper.Trusted {
		t.Errorf("the request is %+v; trusted: %v", request, action.Helper.Trusted)
	}
}

func TestStateKeepsTheArchivesFieldsAndNoOthers(t *testing.T) {
	own := state.State{Unpacked: 2, SlotBytes: new(uint64(7)), Uncached: []int{1}, Removed: []string{"a.zip"}}
	a, restored := New(&job.Job{}, zerolog.Nop()), own
	restored.Prepared, restored.CPU = true, 1
	a.Restore(restored)
	got := state.State{CPU: 2}
	own.CPU = 2
	if a.SaveTo(&got); !reflect.DeepEqual(got, own) {
		t.Errorf("got %+v", got)
	}
}

func TestWhatWasHandedOutNeverChanges(t *testing.T) {
	task := newTestTask(t, cachedEnv, job.Unpack{Archive: "a.zip", Remove: true}, job.Unpack{Archive: "lib.zip", Into: "lib", Cache: true})
	task.setting.Terms.DiskBound = 1e9
	for task.Unpacking() {
		var now state.State
		task.SaveTo(&now)
		folders := task.Folders()
		stateThen, foldersThen := fmt.Sprint(now), maps.Clone(folders)
		defer func() {
			if fmt.Sprint(now) != stateThen || !maps.Equal(folders, foldersThen) {
				t.Errorf("%s and %v have become %v and %v", stateThen, foldersThen, now, folders)
			}
		}()
		task.next()
	}
}

func TestOutputsAreZippedOnceWithoutTheInputs(t *testing.T) {
	task := newTestTask(t)
	if task.Zip(task.setting) != nil {
		t.Error("a job with nothing to zip has a helper")
	}
	task.setting.Job.Zip = &job.Zip{Archive: "out.zip", Patterns: []string{`\.txt$`}}
	write(t, "input.txt", "")
	must(t, slotnames.Listing{Inputs: []string{"input.txt"}}.Write())
	write(t, "output.txt", "")
	must(t, task.run(task.Zip(task.setting)))
	zipped, err := zip.OpenReader("out.zip")
	must(t, err)
	defer zipped.Close()
	if len(zipped.File) != 1 || zipped.File[0].Name != "output.txt" || task.Zip(task.setting) != nil {
		t.Errorf("it holds %d files, or is zipped again", len(zipped.File))
	}
}

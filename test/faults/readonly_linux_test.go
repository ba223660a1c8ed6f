package faults

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

// eachWayOfReadOnly runs a test with a function that makes a folder read-only, and returns its undoing.
func eachWayOfReadOnly(t *testing.T, test func(s slot, protect func(dir string) (undo func()))) {
	t.Parallel()
	t.Run("rights", func(t *testing.T) {
		test(newSlot(t), func(dir string) func() {
			chmod := func(mode fs.FileMode) {
				testkit.Check(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
					if err != nil {
						return err
					}
					return os.Chmod(path, mode)
				}))
			}
			chmod(0o555)
			t.Cleanup(func() { chmod(0o755) })
			return func() { chmod(0o755) }
		})
	})
	t.Run("mount", func(t *testing.T) {
		s := newSlot(t)
		testkit.Need(t, os.Getenv(ownMountsVariable) != "", "run as root, to mount a folder read-only")
		test(s, func(dir string) func() {
			testkit.Check(t, unix.Mount(dir, dir, "", unix.MS_BIND, ""))
			testkit.Check(t, unix.Mount("", dir, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, ""))
			undo := func() { _ = unix.Unmount(dir, unix.MNT_DETACH) } // the second time, it is gone
			t.Cleanup(undo)
			return undo
		})
	})
}

func (s slot) cachedJob(parts ...string) {
	s.Write(s.Link("env.zip", "env_1.zip"), zipOf(s.t, "tool.txt", "unpacked"))
	s.job(append([]string{"[[unpack]]\narchive = 'env.zip'\ninto = 'env'\ncache = true"}, parts...)...)
}

func TestReadOnlyProjectAndLedger(t *testing.T) {
	eachWayOfReadOnly(t, func(s slot, protect func(string) func()) {
		s.cachedJob(shell("cp env/tool.txt out"))
		s.Write("../../allot_ledger/other", "")
		protect(filepath.Dir(s.ProjectDir))
		protect(s.ProjectDir)
		protect(s.Path("../../allot_ledger"))
		s.expectSuccess(s.Start())
		s.expectFile("out", "unpacked")
		expectMention(s.t, s.Stderr(), "cannot use the cache", "cannot rely on the host's ledger")
	})
}

func TestHalfAFolderInTheSlotNeverStandsForTheCache(t *testing.T) {
	s := newSlot(t)
	s.cachedJob(shell("cp env/tool.txt out"))
	testkit.Check(t, os.Chmod(s.ProjectDir, 0o555))
	task, stop := s.startTraced(func(task *testkit.Task, w write) {
		if w.call == "write" && w.file == "tool.txt" {
			s.killInner()
		}
	})
	task.Wait()
	stop()
	testkit.Check(t, os.Chmod(s.ProjectDir, 0o755))
	s.AwaitClean()
	s.Write("env/tool.txt", "half") // the dying helper may have got further
	s.expectSuccess(s.Start())
	s.expectFile("out", "unpacked")
}

func TestReadOnlyDataDirectory(t *testing.T) {
	s := newSlot(t)
	s.job(s.step("write out done"))
	testkit.Check(t, os.Chmod(s.Path("../.."), 0o555))
	t.Cleanup(func() { testkit.Check(t, os.Chmod(s.Path("../.."), 0o755)) })
	s.expectSuccess(s.Start())
	s.expectFile("out", "done")
	if !s.Exists("../../projects/allot_ledger/admission.lock") {
		t.Error("the task has kept no ledger under projects/")
	}
}

// The result cannot be delivered, so the task waits and keeps it.
func TestProjectTurnsReadOnlyBetweenRuns(t *testing.T) {
	eachWayOfReadOnly(t, func(s slot, protect func(string) func()) {
		result := s.Link("result", "result.zip")
		s.cachedJob(s.step("append starts 0"), s.step("append starts 1 await go"), shell("cp env/tool.txt out"),
			"[zip_output]\narchive = 'result'\npatterns = ['^out$']")
		task := s.Start()
		testkit.WaitFor(s.t, "the second step", func() bool { return s.Read("starts") == "0\n1\n" })
		task.Quit()
		task.Wait()
		undo := protect(s.ProjectDir)
		s.Write("go", "")
		s.expectWait(s.Start(), "cannot write to "+s.ProjectDir)
		undo()
		s.expectSuccess(s.Start())
		s.expectFile("starts", "0 1 1")
		if got := unzip(s.t, result)["out"]; got != "unpacked" {
			s.t.Errorf("the result holds %q", got)
		}
	})
}

package released

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"allot/internal/testkit"
)

// newTaskWithTheSameArchive is the recorded job's archive, followed by one script.
func newTaskWithTheSameArchive(t *testing.T, s *testkit.Slot, script string) {
	t.Helper()
	archive, _, _ := strings.Cut(readFile(t, "testdata/inputs/job.toml"), "[[step]]")
	testkit.Check(t, os.RemoveAll(s.Dir))
	s.Write("job.toml", archive+"[[step]]\ncommand = ['sh', '-ec', 'cat env/* > seen; "+script+"']")
	s.Link("env.tar", "env_1.tar")
	s.Start().Wait()
	if status, _, called := s.Finish(); !called || status != 0 {
		t.Fatalf("finish file: %t, with status %d", called, status)
	}
	if got := s.Read("seen"); got != "unpacked\nonce\n" {
		t.Errorf("the cached folder holds %q", got)
	}
}

// eachEntryOfTheRelease runs a test with the folder of an entry that the release has built.
func eachEntryOfTheRelease(t *testing.T, test func(t *testing.T, s *testkit.Slot, entry string)) {
	t.Parallel()
	entryOf := func(t *testing.T, s *testkit.Slot) string {
		return filepath.Dir(onlyMatch(t, cacheDir(dataDir(s))+"/*/data.txt"))
	}
	t.Run("recorded", func(t *testing.T) {
		s, _ := restoreTask(t)
		// The release makes this file after all others.
		mark := entryOf(t, s) + ".whole"
		text := s.Read(mark)
		testkit.Check(t, os.Remove(mark))
		s.Write(mark, text)
		test(t, s, entryOf(t, s))
	})
	t.Run("live", func(t *testing.T) {
		if *releasedBinary == "" {
			t.Skip("-released names no binary")
		}
		s := newSlot(t)
		s.Program = *releasedBinary
		newTaskWithTheSameArchive(t, s, "true")
		s.Program = ""
		test(t, s, entryOf(t, s))
	})
}

func TestANewTaskHitsAnEntryOfTheReleaseAndGuardsItFromThenOn(t *testing.T) {
	eachEntryOfTheRelease(t, func(t *testing.T, s *testkit.Slot, entry string) {
		unpackedAt := stat(t, entry+"/data.txt").Ctim
		newTaskWithTheSameArchive(t, s, "echo more >> env/setup.log")
		if !strings.Contains(s.Stderr(), "env.tar is in the cache") || stat(t, entry+"/data.txt").Ctim != unpackedAt {
			t.Error("the archive was unpacked again")
		}
		newTaskWithTheSameArchive(t, s, "true")
		if !strings.Contains(s.Stderr(), `"setup.log" was changed`) {
			t.Error("the log does not name the change")
		}
	})
}

func TestAnEntryThatWasChangedUnderTheReleaseIsBuiltAgain(t *testing.T) {
	eachEntryOfTheRelease(t, func(t *testing.T, s *testkit.Slot, entry string) {
		markedAt := stat(t, entry+".whole").Ctim
		testkit.WaitFor(t, "the file system's clock to advance", func() bool {
			testkit.Check(t, os.WriteFile(entry+"/data.txt", []byte("spoiled!\n"), 0o644))
			changedAt := stat(t, entry+"/data.txt").Ctim
			return time.Unix(changedAt.Unix()).After(time.Unix(markedAt.Unix()))
		})
		newTaskWithTheSameArchive(t, s, "true")
		if !strings.Contains(s.Stderr(), `"data.txt" has changed since`) {
			t.Error("the log does not name the change")
		}
	})
}

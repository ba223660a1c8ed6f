package page

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"allot/internal/atomicfile"
	"allot/internal/page"
	"allot/internal/testkit"
)

// writtenAt says when each file under the client's data directory was last written, and reads none of them.
func writtenAt(t *testing.T, s *testkit.Slot) map[string]time.Time {
	times := map[string]time.Time{}
	testkit.Check(t, filepath.WalkDir(filepath.Join(s.Dir, "..", ".."), func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && !info.IsDir() && info.Name() != "boinc_mmap_file" {
			times[path] = info.ModTime()
		}
		return nil // a draft may be gone already
	}))
	return times
}

func TestAnIdleTaskLeavesTheDiskAloneUntilItsPageIsRead(t *testing.T) {
	t.Parallel()
	s := testkit.NewSlot(t, testkit.Signals)
	s.Init.CheckpointPeriod = 3600
	s.Write("job.toml", step(t, "idle", "pause"))
	task := s.Start()
	testkit.WaitFor(t, "the last news, which is the step's first measurement", func() bool {
		profiles, _ := filepath.Glob(filepath.Join(s.ProjectDir, "allot_profiles", "*.json"))
		return len(profiles) > 0
	})
	task.AwaitStatuses(2)
	before := writtenAt(t, s)
	task.AwaitStatuses(12)
	for path, at := range writtenAt(t, s) {
		if !at.Equal(before[path]) {
			t.Errorf("%s was rewritten", path)
		}
	}

	s.Write("probe", "x")
	task.AwaitStatuses(1)
	s.Read("probe")
	if !atomicfile.WasRead(s.Path("probe")) {
		t.Skip("this file system keeps no access times")
	}
	s.Read(page.File)
	testkit.WaitFor(t, "a new page", func() bool { return writtenAt(t, s)[s.Path(page.File)].After(before[s.Path(page.File)]) })
}

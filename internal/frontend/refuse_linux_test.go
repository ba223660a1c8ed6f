package frontend

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"allot/internal/boinc"
	"allot/internal/testkit"
)

// holdLock stands for a running task. An open file description's lock shuts out even our own process.
func holdLock(t *testing.T) {
	file, err := os.Create("boinc_lockfile")
	testkit.Check(t, err)
	t.Cleanup(func() { file.Close() })
	testkit.Check(t, unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))
}

func TestOnlyAStrangerInALiveSlotIntrudes(t *testing.T) {
	for name, c := range map[string]struct {
		client         int
		live, intrudes bool
	}{
		"a stranger":               {os.Getpid(), true, true}, // we are not our own ancestor
		"a stranger, with no task": {os.Getpid(), false, false},
		"the client's child":       {os.Getppid(), true, false},
		"an unknown client":        {0, true, false},
	} {
		if enter(t, files{boinc.InitDataFile: initData(c.client, 1)}); c.live {
			holdLock(t)
		}
		if err := CheckIntrusion(); errors.Is(err, boinc.ErrLocked) != c.intrudes {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestARefusalIsLeftForTheClientOnlyInAFolderThatIsFree(t *testing.T) {
	for name, c := range map[string]struct {
		files         files
		options       Options
		live, written bool
		status        int
	}{
		"a slot":      {slotFiles(), asWrapper, false, true, boinc.ExitInitFailure},
		"a live slot": {slotFiles(), asWrapper, true, false, boinc.ExitInitFailure},
		"job.xml":     {files{"job.xml": jobXML}, asWrapper, false, true, boinc.ExitInitFailure},
		"job.toml":    {files{"job.toml": jobTOML}, asWrapper, false, false, 2},
		"'allot run'": {slotFiles(), Options{}, false, false, 2},
	} {
		if enter(t, c.files); c.live {
			holdLock(t)
		}
		if status := Refuse(c.options, errors.New("a test's refusal")); status != c.status || (read(finishFile) != "") != c.written {
			t.Errorf("%s: status %d, and the file holds %q", name, status, read(finishFile))
		}
	}
}

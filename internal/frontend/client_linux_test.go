package frontend

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"allot/internal/boinc"
	"allot/internal/ending"
	"allot/internal/events"
	"allot/internal/report"
	"allot/internal/testkit"
)

// send puts a message into the first channel of the shared memory, after the byte that marks it as unread.
func send(t *testing.T, message string) {
	t.Helper()
	file, err := os.OpenFile(sharedMemory, os.O_WRONLY, 0)
	testkit.Check(t, err)
	defer file.Close()
	_, err = file.WriteString("\x01" + message + "\x00")
	testkit.Check(t, err)
}

func TestTheClientsMessagesBecomeEventsUntilItIsDetached(t *testing.T) {
	enter(t, slotFiles())
	r := open(t, asWrapper)
	for message, want := range map[string]struct {
		kind   events.Kind
		reason string
	}{
		"<suspend/>": {events.Suspend, ""}, "<resume/>": {events.Resume, ""},
		"<quit/>": {events.Stop, report.Quit}, "<abort/>": {events.Stop, report.Aborted},
	} {
		send(t, message)
		if got := r.Poll(); len(got) != 1 || got[0].Kind != want.kind || (want.reason != "" && !got[0].Ending.Is(want.reason)) {
			t.Errorf("%s: %+v", message, got)
		}
	}
	r.Detach()
	if send(t, "<quit/>"); len(r.Poll()) > 0 {
		t.Error("it took a message that was meant for the next run")
	}
}

func TestANewGrantIsTakenOnceItsFileIsWhole(t *testing.T) {
	enter(t, slotFiles())
	r := open(t, asWrapper)
	first, whole := r.Terms(), initData(os.Getpid(), 3)
	expect := func(text string, changed bool, cpus float64) {
		t.Helper()
		files{boinc.InitDataFile: text}.write(t)
		got := r.Poll()
		if (len(got) == 1 && got[0].Kind == events.GrantChanged) != changed || r.Terms().Grant.CPUs != cpus {
			t.Errorf("%s: %+v, and %g CPUs", text, got, r.Terms().Grant.CPUs)
		}
	}
	send(t, "<reread_app_info/>")
	expect(whole[:len(whole)-5], false, 2)
	expect(whole, true, 3)
	expect(initData(os.Getpid(), 4), false, 3) // nobody asked
	send(t, "<reread_app_info/>")
	expect(initData(os.Getpid(), 0), true, 3) // unknown
	if first.Grant.CPUs != 2 || !r.Terms().Restarts.Automatic {
		t.Errorf("the first terms are now %+v, and the last %+v", first.Grant, r.Terms().Restarts)
	}
}

func TestTheClientHearsOnlyOfACheckpointThatIsOnTheDisk(t *testing.T) {
	enter(t, slotFiles())
	r := open(t, asWrapper)
	now := r.snapshot(nil)
	now.State.CheckpointCPU, now.Saved.CheckpointCPU = 9, 4
	wasReady := r.Ready()
	if r.Show(now); !wasReady || r.Ready() || !strings.Contains(read(sharedMemory), "<checkpoint_cpu_time>4.0") {
		t.Errorf("ready: %v, then %v; sent %q", wasReady, r.Ready(), strings.Trim(read(sharedMemory), "\x00"))
	}
}

func TestAnEndingThatTheClientNeedsIsTriedUntilItIsWritten(t *testing.T) {
	enter(t, slotFiles())
	testkit.Check(t, os.MkdirAll(finishFile+"/in the way", 0o777))
	failed, r := ending.Failed(errors.New("it broke")), open(t, asWrapper)
	if answer, status := r.tell(t, r.snapshot(failed)), r.Exit(failed); answer != Told || status != boinc.ExitChildFailed {
		t.Errorf("a failure needs no file, but got the answer %d and the status %d", answer, status)
	}
	r = open(t, asWrapper)
	tryAgain := func() Telling {
		r.Frontend.(*client).triedAt = time.Time{}
		return r.tell(t, r.snapshot(ending.Done()))
	}
	if first, second := tryAgain(), tryAgain(); first != Stuck || second != Stuck || strings.Count(r.log.String(), "cannot tell the client") != 1 {
		t.Errorf("it gave up, or logged %s", &r.log)
	}
	testkit.Check(t, os.RemoveAll(finishFile))
	if answer, status := tryAgain(), r.Exit(ending.Done()); answer != Told || status != 0 || read(finishFile) == "" {
		t.Errorf("answer %d, status %d, file %q", answer, status, read(finishFile))
	}
}

func TestAForgedFileCannotMoveTheClientsFolders(t *testing.T) {
	withFolders := func(dir string) files {
		folders := "<boinc_dir>" + dir + "</boinc_dir><project_dir>" + dir + "/p</project_dir></app_init_data>"
		return files{boinc.InitDataFile: strings.Replace(initData(os.Getpid(), 3), "</app_init_data>", folders, 1)}
	}
	enter(t, slotFiles())
	withFolders(t.TempDir()).write(t)
	r := open(t, asWrapper)
	before := r.Terms().Folders
	withFolders(t.TempDir()).write(t)
	if send(t, "<reread_app_info/>"); len(r.Poll()) != 1 || r.Terms().Folders != before {
		t.Errorf("%+v has become %+v", before, r.Terms().Folders)
	}
}

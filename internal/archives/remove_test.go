package archives

import (
	"errors"
	"testing"

	"allot/internal/job"
)

func TestArchiveStaysUntilItsUnpackIsSaved(t *testing.T) {
	task := newTestTask(t, job.Unpack{Archive: "a.zip", Into: ".", Remove: true})
	task.next()
	if action := task.Unpack(task.setting); !action.Save {
		t.Fatalf("got %+v, want a save", action)
	}
	task.NoteSave(errors.New("the disk is full"))
	if task.expect(""); !exists("a.zip") {
		t.Fatal("the archive is gone, and no state says that it was unpacked")
	}
	task.restart()
	if task.expect("slot save"); exists("a.zip") {
		t.Error("the archive is left after a save that worked")
	}
}

func TestTheMarkOfAnUnsavedUnpackGoesOnceALaterSaveHasWorked(t *testing.T) {
	task := newTestTask(t, cachedEnv)
	write(t, task.cacheDir(), "in the way")
	if got := task.next() + " " + task.next() + " " + task.next(); got != "cache slot save" {
		t.Fatalf("the actions were %q", got)
	}
	task.NoteSave(errors.New("the disk is full"))
	if task.expect(""); !exists("allot_unpacking_0") {
		t.Fatal("the mark is gone, and no state says that the archive is in the slot")
	}
	task.SaveTo(&task.saved)
	task.restart()
	if task.expect(""); exists("allot_unpacking_0") {
		t.Error("the mark is left")
	}
}

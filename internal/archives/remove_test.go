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

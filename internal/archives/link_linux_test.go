package archives

import (
	"os"
	"testing"
)

func TestLinkReplacesALinkButNotTheUsersOwnFile(t *testing.T) {
	t.Chdir(t.TempDir())
	linkIntoSlot("evicted", "deep/env")
	linkIntoSlot("entry", "deep/env")
	if target, _ := os.Readlink("deep/env"); target != "entry" {
		t.Errorf("the link leads to %q", target)
	}
	write(t, "own", "")
	if linkIntoSlot("entry", "own"); !exists("own") {
		t.Error("the user's file is gone")
	}
}

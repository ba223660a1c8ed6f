package wrapper

import (
	"os"
	"testing"

	"allot/internal/frontend"
	"allot/internal/testkit"
)

var asWrapper = frontend.Options{AsWrapper: true, Confine: "signals"}

// enter makes this process a task in the slot, until the test ends.
func enter(t *testing.T, slot *testkit.Slot) {
	log, err := os.OpenFile(slot.Path("stderr.txt"), os.O_WRONLY|os.O_APPEND, 0)
	testkit.Check(t, err)
	before := os.Stderr
	os.Stderr = log
	t.Cleanup(func() {
		os.Stderr = before
		log.Close()
	})
	t.Chdir(slot.Dir)
}

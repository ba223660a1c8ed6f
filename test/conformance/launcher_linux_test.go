package conformance

import (
	"fmt"
	"testing"
	"time"

	"allot/internal/testkit"
)

// After "helper & exec allot", the helper is Allot's child, and its orphans come to Allot too.
func TestWhatALauncherScriptStartedOutlivesTheInnerProcess(t *testing.T) {
	t.Parallel()
	notInGuest(t)
	onEachBackend(t, "", func(t *testing.T, s slot) {
		// The helper has a child, and an orphan that is born after Allot in a session of its own.
		// "rest 0" enters the orphan's parent in the ledger even if it has nothing to wait for.
		const helper = "fork 1 [ rest 0 await started setsid fork 1 [ rest inf ] ] wait fork 1 [ rest inf ] rest inf"
		const livingHelpers = 3
		helpers := testkit.NewLedger(t)
		s.Prelude = "fork 1 [ " + s.stranger(helpers, helper) + " ]"
		// The task's last process looks just like that orphan: it has neither the task's group nor its variables.
		lookalike := fmt.Sprintf("fork 1 [ setsid exec env -i FAKEAPP_LEDGER=%s %s rest inf ]", s.Ledger.Path, testkit.FakeApp(t))
		s.job(s.step(testkit.Family + lookalike + " write started yes rest inf"))
		task := s.Start()
		s.awaitMembers(testkit.FamilySize + 1)
		testkit.WaitFor(t, "the helpers", func() bool { return len(helpers.Members()) == livingHelpers+1 })

		task.Inner().Kill()
		task.Wait()
		if left := s.survivors(s.Ledger.Members()); len(left) > 0 {
			t.Errorf("processes of the task survive: %v", left)
		}
		if left := s.survivors(helpers.Members()); len(left) != livingHelpers {
			t.Fatalf("of %d helpers, these survive: %v", livingHelpers, left)
		}
		ended := time.Now()
		testkit.WaitFor(t, "the helpers to run on", func() bool { return helpers.RanSince(ended) == livingHelpers })
	})
}

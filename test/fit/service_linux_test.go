package fit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// A Windows service install lets tasks write projects/ and slots/, and nothing else of the data directory.
func TestTasksFindOneAnotherWhereTheDataDirectoryIsNotWritable(t *testing.T) {
	for name, folders := range map[string][]string{"a new install": {"projects"}, "one that became a service": {"projects", "allot_ledger"}} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, 150*mb)
			for _, folder := range folders {
				testkit.Check(t, os.Mkdir(filepath.Join(h.dir, folder), 0o555))
			}
			testkit.Check(t, os.Chmod(filepath.Join(h.dir, "projects"), 0o777))
			testkit.Check(t, os.Chmod(h.dir, 0o555))
			t.Cleanup(func() { testkit.Check(t, os.Chmod(h.dir, 0o777)) })
			for _, runs := range []bool{true, false} {
				s := h.slot(holds(t, 100))
				if s.start(); s.admitted() != runs || strings.Contains(s.Stderr(), "ledger") {
					t.Errorf("the task should run: %v", runs)
				}
			}
			if text := h.status("--json"); !strings.Contains(text, `"state": "running"`) || !strings.Contains(text, `"state": "waiting"`) {
				t.Error(text)
			}
		})
	}
}

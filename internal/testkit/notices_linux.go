package testkit

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// SpendPaceNotices makes it seem that a host has had today's notices of a small grant and of a deadline, so that
// a slow task does not exit to give them.
func SpendPaceNotices(t testing.TB, dataDir string) {
	dir := filepath.Join(dataDir, "allot_ledger")
	Check(t, os.MkdirAll(dir, 0o777))
	Check(t, os.Chmod(dir, 0o777)) // tasks may run as another user
	record := fmt.Sprintf(`{"version": 1, "told": {"cpu": %q, "deadline": %[1]q}}`, time.Now().Format(time.RFC3339))
	Check(t, os.WriteFile(filepath.Join(dir, "notices"), []byte(record), 0o644))
}

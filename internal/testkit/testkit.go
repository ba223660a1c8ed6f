// Package testkit runs the real allot binary as a BOINC client would, and watches it from outside.
// It shares no code with Allot's side of the protocol, so that the two check each other.
package testkit

import (
	"fmt"
	"os"
	"testing"
	"time"
)

// Patience is how long a wait lasts before it fails the test. It is there to catch a hang, not slowness.
var Patience = 2 * time.Minute

// Need ends a test whose prerequisite is missing: as a failure in CI, elsewhere as a skip.
// The remedy says what to install or do.
func Need(t testing.TB, have bool, remedy string) {
	t.Helper()
	switch {
	case have:
	case os.Getenv("CI") == "true":
		t.Fatalf("a prerequisite is missing: %s", remedy)
	default:
		noteMissing(remedy)
		t.Skipf("a prerequisite is missing: %s", remedy)
	}
}

// noteMissing adds to the list that scripts/test prints at its end, since "go test" shows no skips.
func noteMissing(remedy string) {
	if list, err := os.OpenFile(os.Getenv("ALLOT_TEST_MISSING"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		fmt.Fprintln(list, remedy)
		list.Close()
	}
}

// Heavy leaves a test out of the quick suite, which runs with -short. The reason says what the test
// costs, or what it needs that only "scripts/test --all" installs.
func Heavy(t testing.TB, reason string) {
	t.Helper()
	if testing.Short() {
		t.Skipf("only in scripts/test --all: %s", reason)
	}
}

// WaitFor fails the test unless the condition comes true within Patience.
func WaitFor(t testing.TB, what string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !condition(); pause = min(2*pause, 25*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", Patience, what)
		}
		time.Sleep(pause)
	}
}

// Check fails the test on an error in its own set-up.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TempDir is like t.TempDir, but other users can enter the folder.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "allot-test-")
	Check(t, err)
	t.Cleanup(func() { Check(t, os.RemoveAll(dir)) })
	Check(t, os.Chmod(dir, 0o755))
	return dir
}

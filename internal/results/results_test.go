package results

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"allot/internal/ledger"
	"allot/internal/report"
	"allot/internal/testkit"
	"allot/internal/testkit/fuzzing"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func resultAt(minute int, reason string) Result {
	return Result{Task: fmt.Sprint(reason, minute), EndReason: reason, Ended: noon.Add(time.Duration(minute) * time.Minute)}
}

func listed(t *testing.T, dir string) []Result {
	t.Helper()
	list, err := List(dir)
	testkit.Check(t, err)
	return list
}

func TestGoodResultsDoNotPushOutAFailure(t *testing.T) {
	dir := t.TempDir()
	for range 2 { // a task that is restarted just as it ends, ends twice
		testkit.Check(t, Save(dir, resultAt(0, report.Failed)))
	}
	for minute := range 30 {
		testkit.Check(t, Save(dir, resultAt(1+minute, report.Done)))
	}
	if list := listed(t, dir); len(list) != 11 || list[0].Task != "done30" || list[9].Task != "done21" || list[10].Task != "failed0" {
		t.Errorf("got %+v", list)
	}
	testkit.Check(t, Save(dir, resultAt(-99, report.Done))) // the clock was set back
	if list := listed(t, dir); len(list) != 11 || list[10].Task != "done-99" {
		t.Errorf("got %+v", list)
	}
	if tasks, err := ledger.List(filepath.Join(dir, "allot_ledger")); len(tasks) > 0 || err != nil {
		t.Errorf("the ledger has %+v, %v", tasks, err)
	}
}

func TestTasksThatEndTogetherAreAllKept(t *testing.T) {
	dir := t.TempDir()
	var tasks sync.WaitGroup
	for i := range keptOfEachKind {
		tasks.Go(func() {
			r := resultAt(i, report.Failed)
			r.Cause = strings.Repeat("é", 1<<20)
			if err := Save(dir, r); err != nil {
				t.Error(err)
			}
		})
	}
	tasks.Wait()
	if list := listed(t, dir); len(list) != keptOfEachKind || list[0].Cause != strings.Repeat("é", maxTextRunes) {
		t.Errorf("got %d results", len(list))
	}
}

func writeFile(t testing.TB, dir, name, text string) (path string) {
	path = filepath.Join(dir, "allot_ledger", subfolder, name)
	testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testkit.Check(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// A later release must read this whole.
const version1 = `{"version":1,"ended":"2026-03-01T12:00:00Z","task":"t","app":"a","slot":"s","end_reason":"aborted","cause":"c",` +
	`"held_back":"h","remedy":"r","fraction_done":0.5,"wall_seconds":2,"credit":3}`

func TestADamagedResultIsRemovedAndANewerOneIsLeft(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "good.json", version1)
	stays := map[string]bool{writeFile(t, dir, "cut.json", ""): false, writeFile(t, dir, "newer.json", `{"version":2}`): true}
	stale := writeFile(t, dir, "allot_killed.json.new", "")
	testkit.Check(t, os.Chtimes(stale, time.Time{}, time.Now().Add(-2*staleDraft)))
	stays[stale], stays[writeFile(t, dir, "allot_busy.json.new", "")] = false, true

	list, err := List(dir)
	if want := (Result{1, noon, "t", "a", "s", "aborted", "c", "h", "r", 0.5, 2, 3}); len(list) != 1 || list[0] != want ||
		!strings.Contains(fmt.Sprint(err), "cut.json is damaged") || !strings.Contains(fmt.Sprint(err), "newer.json is from a newer Allot") {
		t.Errorf("got %+v, %v", list, err)
	}
	testkit.Check(t, Save(dir, resultAt(0, report.Done)))
	for path, want := range stays {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestTheCauseOfAnAbortIsAwaited(t *testing.T) {
	dir := t.TempDir()
	state := func(status int) []byte {
		return fmt.Appendf(nil, "<result><name>t</name><exit_status>%d</exit_status></result>", status)
	}
	path := filepath.Join(dir, "client_state.xml")
	testkit.Check(t, os.WriteFile(path, state(0), 0o644))
	testkit.Check(t, os.WriteFile(path+".next", state(197), 0o644))
	waits := 0
	cause := awaitAbortCause(dir, "t", func(time.Duration) {
		if waits++; waits == 3 {
			testkit.Check(t, os.Rename(path+".next", path))
		}
	})
	if !strings.Contains(cause, "time limit") {
		t.Errorf("got %q", cause)
	}
	if cause := awaitAbortCause(dir, "unknown", func(time.Duration) { t.Error("it waits for a task that the client does not have") }); cause != "" {
		t.Errorf("got %q", cause)
	}
}

func FuzzResult(f *testing.F) {
	f.Add(version1)
	f.Add(`{"version":1,"end_reason":"done","fraction_done":1e300}`)
	dir := f.TempDir()
	path := writeFile(f, dir, "x.json", "")
	f.Fuzz(func(t *testing.T, text string) {
		fuzzing.Write(t, path, text)
		if list, err := List(dir); (err == nil) != (len(list) == 1) || (err == nil && list[0].FractionDone > 1) {
			t.Fatalf("got %+v, %v", list, err)
		}
	})
}

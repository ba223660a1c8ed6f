package notice

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"allot/internal/ledger"
	"allot/internal/testkit"
)

func TestACauseIsToldOnceADayWhateverTheClockDoes(t *testing.T) {
	const year = 365 * 24 * time.Hour
	dir, noon := t.TempDir(), time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		cause string
		at    time.Duration
		want  bool
	}{
		{CPU, 0, true}, {CPU, 23 * time.Hour, false}, {Disk, 23 * time.Hour, true}, {CPU, 24 * time.Hour, true},
		{CPU, -year, false}, {CPU, -year + time.Hour, false}, {CPU, -year + 24*time.Hour, true},
	} {
		if mine, err := claim(dir, c.cause, func() time.Time { return noon.Add(c.at) }); mine != c.want || err != nil {
			t.Errorf("%+v: got %v, %v", c, mine, err)
		}
	}
	if entries, err := ledger.List(filepath.Join(dir, "allot_ledger")); len(entries) > 0 || err != nil {
		t.Errorf("the ledger takes the record for %v, %v", entries, err)
	}
}

func TestOfTasksThatDecideAtOnceOneTells(t *testing.T) {
	dir := t.TempDir()
	var told atomic.Int32
	var tasks sync.WaitGroup
	for range 16 {
		tasks.Go(func() {
			if mine, _ := claim(dir, CPU, time.Now); mine {
				told.Add(1)
			}
		})
	}
	if tasks.Wait(); told.Load() != 1 {
		t.Errorf("%d told", told.Load())
	}
}

func TestADamagedRecordIsReplacedAndANewerOneLeftAlone(t *testing.T) {
	for text, replaced := range map[string]bool{"{": true, "": true, `{"version":1,"told":{"cpu":7}}`: true, `{"version":2,"told":7}`: false} {
		dir := t.TempDir()
		folder, err := ledger.MakeDir(dir)
		testkit.Check(t, err)
		path := filepath.Join(folder, recordName)
		testkit.Check(t, os.WriteFile(path, []byte(text), 0o644))
		mine, err := claim(dir, CPU, time.Now)
		if after, _ := os.ReadFile(path); mine != replaced || (err == nil) != replaced || (string(after) != text) != replaced {
			t.Errorf("%q: %v, %v, and now %q", text, mine, err, after)
		}
	}
}

func TestOnlyTheLatestCmdlinesAreKept(t *testing.T) {
	dir := t.TempDir()
	for i := range 2 * (keptCmdlines + 1) {
		testkit.Check(t, KeepCmdline(dir, []string{fmt.Sprint(i / 2)}))
	}
	if known := KnownCmdlines(dir); len(known) != keptCmdlines || known[0][0] != "1" {
		t.Error(known)
	}
}

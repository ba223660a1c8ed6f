package notice

import (
	"path/filepath"
	"testing"
	"time"

	"allot/internal/ledger"
	"allot/internal/testkit/fuzzing"
)

// Whatever the record holds, a notice is given at most once a day, and no damage silences it for longer.
func FuzzNoticeRecord(f *testing.F) {
	f.Add(`{"version":1,"told":{"cpu":"2030-01-01T00:00:00Z"},"cmdlines":[["--a"],null]}`)
	f.Add(`{"version":1,"told":{"cpu":"0000-01-01T00:00:00+23:59","other":"9999-12-31T23:59:59-23:59"}}`)
	f.Add(`{"version":1,"told":null}`)
	f.Add(`{"version":2}`)
	dataDir := f.TempDir()
	dir, err := ledger.MakeDir(dataDir)
	if err != nil {
		f.Fatal(err)
	}
	path := filepath.Join(dir, recordName)
	f.Fuzz(func(t *testing.T, text string) {
		fuzzing.Write(t, path, text)
		if _, newer := load(path); newer != nil {
			return
		}
		claimAfter := func(hours int) bool {
			mine, err := claim(dataDir, "cpu", func() time.Time { return time.Date(2026, 1, 1, hours, 0, 0, 0, time.UTC) })
			if err != nil {
				t.Fatal(err)
			}
			return mine
		}
		claimAfter(0)
		if again, nextDay := claimAfter(0), claimAfter(24); again || !nextDay {
			t.Fatalf("told again at once: %v; told a day later: %v", again, nextDay)
		}
	})
}

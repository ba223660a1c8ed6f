package released

import (
	"path/filepath"
	"slices"
	"testing"

	"allot/internal/ledger"
	"allot/internal/profile"
	"allot/internal/report"
	"allot/internal/state"
	"allot/internal/testkit"
	"allot/internal/timeline"
)

func TestStoredFormatsKeepTheirFields(t *testing.T) {
	t.Parallel()
	names := slices.Concat(
		fieldsOfType[state.State](t, "state"),
		fieldsOfType[report.Report](t, "report"),
		fieldsOfType[ledger.Entry](t, "ledger"),
		fieldsOfType[profile.Profile](t, "profile"),
		fieldsOfType[struct {
			Now timeline.Status `json:"now"`
		}](t, "timeline"),
	)

	// The other formats have no exported type, so a task writes them.
	s := testkit.NewSlot(t, testkit.Signals)
	s.Write("job.toml", readFile(t, "testdata/inputs/stored.toml"))
	s.Write("env.tar", archiveWith(t, "data.txt", "data"))
	s.Start().Wait()
	cache := filepath.Join(s.ProjectDir, "allot_cache", "v1")
	for format, pattern := range map[string]string{
		"processes":   s.Path("processes.json"),
		"sent":        s.Path("allot_sent.json"),
		"timeline":    s.Path("allot_timeline.json"),
		"cache whole": cache + "/*.whole",
		"cache beat":  cache + "/*/beat.json",
		"cache seen":  cache + "/seen/*",
	} {
		names = append(names, fieldsOfText(t, format, readFile(t, onlyMatch(t, pattern)))...)
	}
	columns, _ := decode(t, s.Read("allot_timeline.json")).(map[string]any)["columns"].([]any)
	for i, column := range columns {
		names = append(names, "timeline column "+encode(t, i)+" "+encode(t, column))
	}
	checkNames(t, "stored_fields", names)
}

func onlyMatch(t *testing.T, pattern string) string {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) != 1 {
		t.Fatalf("%s matches %q, want one file", pattern, paths)
	}
	return paths[0]
}

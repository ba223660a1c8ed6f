package released

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"allot/internal/report"
	"allot/internal/state"
	"allot/internal/testkit"
	"allot/internal/timeline"
)

// The other three formats are read by a task: see resume_linux_test.go for the cache and the record of
// trickles, and processes_linux_test.go for the list of processes.

const recordedSlot = afterQuit + "/slots/0/"

// checkWhole fails unless every value of a recorded JSON text is in the current one, which may have more.
func checkWhole(t *testing.T, recorded, current string) {
	t.Helper()
	var compare func(path string, want, got any)
	compare = func(path string, want, got any) {
		switch want := want.(type) {
		case map[string]any:
			fields, _ := got.(map[string]any)
			for key := range want {
				compare(path+"."+key, want[key], fields[key])
			}
		case []any:
			items, _ := got.([]any)
			if len(items) < len(want) {
				t.Errorf("%s has %d items, want %d", path, len(items), len(want))
				return
			}
			for i := range want {
				compare(fmt.Sprintf("%s[%d]", path, i), want[i], items[i])
			}
		case nil:
		default:
			if got != want {
				t.Errorf("%s is %v, want %v", path, got, want)
			}
		}
	}
	compare("", decode(t, recorded), decode(t, current))
}

func TestTheReleasesStateOpensWhole(t *testing.T) {
	t.Chdir(recordedSlot)
	loaded, err := state.Load()
	testkit.Check(t, err)
	checkWhole(t, readFile(t, "allot_state.json"), encode(t, loaded))
}

func TestTheReleasesUnitsOpenWhole(t *testing.T) {
	dir := t.TempDir() // opening the log may cut it
	testkit.Check(t, os.WriteFile(dir+"/allot_units.log", []byte(readFile(t, recordedSlot+"allot_units.log")), 0o644))
	units, err := state.OpenUnits(dir, 1, 8)
	testkit.Check(t, err)
	defer units.Close()
	for unit, want := range []bool{true, true, false, true, true, false, false, false} {
		if units.Done(unit) != want {
			t.Errorf("unit %d is done: %t, want %t", unit, !want, want)
		}
	}
}

func TestTheReleasesTimelineOpensWhole(t *testing.T) {
	loaded, err := timeline.Load(recordedSlot + "allot_timeline.json")
	testkit.Check(t, err)
	current, err := loaded.Encode()
	testkit.Check(t, err)
	checkWhole(t, readFile(t, recordedSlot+"allot_timeline.json"), string(current))
}

func TestTheReleasesReportOpensWhole(t *testing.T) {
	path := recordedSlot + "allot_report.json"
	checkWhole(t, readFile(t, path), encode(t, readJSON[report.Report](t, path)))
}

func TestTheReleasesProfileOpensWhole(t *testing.T) {
	t.Parallel()
	project, err := filepath.Abs(afterQuit + "/projects/example.test")
	testkit.Check(t, err)
	recorded := readFile(t, onlyMatch(t, project+"/allot_profiles/*.json"))
	listed := output(t, allotIn(t, t.TempDir(), "profile", project, "--json"), 0)
	checkWhole(t, `{"version": 1, "profiles": [`+recorded+`]}`, listed)
}

func TestTheReleasesLedgerOpensWhole(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	testkit.Check(t, os.CopyFS(data, os.DirFS(whileRunning)))
	entry := onlyMatch(t, data+"/allot_ledger/*.json")
	alive := flock.New(strings.TrimSuffix(entry, ".json") + ".lock") // an entry counts while its task holds this
	testkit.Check(t, alive.Lock())
	defer alive.Close()
	listed := output(t, allotIn(t, data, "status", "--boinc-dir", data, "--json"), 0)
	checkWhole(t, `{"version": 1, "tasks": [`+readFile(t, entry)+`]}`, listed)
}

package state

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/testkit"
	"allot/internal/testkit/seeded"
)

func TestFailedUnitsSurviveARestart(t *testing.T) {
	dir := t.TempDir()
	seeded.Check(t, func(r *rapid.T) {
		_ = os.Remove(filepath.Join(dir, UnitsFile))
		log, err := OpenUnits(dir, 0, 4)
		testkit.Check(t, err)
		succeeded, failed := map[int]bool{}, []UnitFailure{}
		for range 10 {
			unit := rapid.IntRange(0, 3).Draw(r, "unit")
			delete(succeeded, unit)
			failed = slices.DeleteFunc(failed, func(f UnitFailure) bool { return f.Unit == unit })
			switch cause := rapid.SampledFrom([]string{"done", "again", "exited with 1", "said \"no\"\n2"}).Draw(r, "outcome"); cause {
			case "done":
				succeeded[unit], err = true, log.Set(unit, true)
			case "again":
				err = log.Set(unit, false)
			default:
				failed, err = append(failed, UnitFailure{unit, cause}), log.Fail(unit, cause)
			}
			testkit.Check(t, err)
		}
		log.Close()
		log, err = OpenUnits(dir, 0, 4)
		testkit.Check(t, err)
		defer log.Close()
		if log.Count() != len(succeeded) || !slices.Equal(log.Failures(), failed) {
			r.Fatalf("%d have succeeded and %v failed, want %v and %v", log.Count(), log.Failures(), succeeded, failed)
		}
	})
}

func TestAListOfInputsIsWholeOrAbsent(t *testing.T) {
	dir := t.TempDir()
	names := []string{"a b", `"q"`, "line\nbreak", "\xff", "end", "-x"}
	testkit.Check(t, SaveUnitInputs(dir, 2, names))
	if got := LoadUnitInputs(dir, 2); !slices.Equal(got, names) || LoadUnitInputs(dir, 1) != nil {
		t.Errorf("it reads as %q", got)
	}
	path := filepath.Join(dir, UnitInputsFile)
	whole, err := os.ReadFile(path)
	testkit.Check(t, err)
	for length := range len(whole) {
		if testkit.Check(t, os.WriteFile(path, whole[:length], 0o666)); LoadUnitInputs(dir, 2) != nil {
			t.Errorf("its first %d bytes pass for a list", length)
		}
	}
}

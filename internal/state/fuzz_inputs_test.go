package state

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit/fuzzing"
)

// A unit's number must mean the same file in every run. So a list comes back whole, or not at all.
func FuzzUnitInputs(f *testing.F) {
	f.Add("a.txt\x00end\n\x00\"\xff\\\x00end", uint(45))
	f.Add(inputsHeader(1)+"\"a\"\n`b`\nend\n", uint(0))
	dir := f.TempDir()
	path := filepath.Join(dir, UnitInputsFile)
	f.Fuzz(func(t *testing.T, text string, cut uint) {
		fuzzing.Write(t, path, text)
		if names := LoadUnitInputs(dir, 1); names != nil && len(names) > strings.Count(text, "\n")-1 {
			t.Fatalf("got %q", names)
		}
		names := strings.Split(text, "\x00")
		if err := SaveUnitInputs(dir, 1, names); err != nil {
			t.Fatal(err)
		}
		if got := LoadUnitInputs(dir, 1); !slices.Equal(got, names) || LoadUnitInputs(dir, 10) != nil {
			t.Fatalf("got %q, or another step got the list", got)
		}
		saved, _ := os.ReadFile(path)
		fuzzing.Write(t, path, string(saved[:cut%uint(len(saved))]))
		if got := LoadUnitInputs(dir, 1); got != nil {
			t.Fatalf("a list that is cut short gave %q", got)
		}
	})
}

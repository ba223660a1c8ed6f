package summary

import (
	"os"
	"path/filepath"
	"testing"

	"allot/internal/testkit/fuzzing"
)

// Each workunit that an assimilator has left counts once, whatever its files hold.
func FuzzAssimilatorsFiles(f *testing.F) {
	f.Add("0x10\n16\n")
	f.Add("a: 0x4\r\nb: 0x10\na: 0x4\n")
	f.Add(done(2, 1, 10).Line())
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		for folder, names := range map[string][]string{"new": {"a_error", "b__file_allot_report.json", "b__file_out"}, "sample_results": {"errors", "a"}} {
			dir := filepath.Join(root, folder)
			if err := os.MkdirAll(dir, 0o700); err != nil {
				t.Fatal(err)
			}
			for _, name := range names {
				fuzzing.Write(t, filepath.Join(dir, name), text)
			}
			results, _, err := Collect([]string{dir}, nil)
			if err != nil {
				fuzzing.Readable(t, err.Error(), text)
				continue
			}
			counts := map[string]int{}
			for _, r := range results {
				counts[r.Source]++
			}
			if name := map[string]string{"new": "b", "sample_results": "a"}[folder]; counts[filepath.Join(dir, name)] != 1 {
				t.Fatalf("%s does not count once in %v", name, counts)
			}
		}
	})
}

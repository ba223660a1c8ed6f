package shipment

import (
	"os"
	"path/filepath"
	"testing"

	"allot/internal/job"
	"allot/internal/testkit/fuzzing"
)

// Whatever a version.xml lists, the app gets only files that exist, each under a name that BOINC can carry.
func FuzzVersionXML(f *testing.F) {
	f.Add("<version><file><physical_name>job.toml</physical_name></file><beta/>\n" +
		"<file><physical_name> a_1 </physical_name><logical_name>./d/a</logical_name><copy_file/></file></version>")
	f.Add("<!-- job.toml --><version><file><physical_name>b</physical_name><logical_name>../b</logical_name></file><file/></version>")
	f.Add("job.toml<version>")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		for name, content := range map[string]string{"job.toml": "[[step]]\ncommand = ['true']\n", "a_1": "a", "b": "b", "version.xml": text} {
			fuzzing.Write(t, filepath.Join(dir, name), content)
		}
		j, err := job.Load(filepath.Join(dir, "job.toml"), filepath.Join(dir, "job.toml"), nil)
		if err != nil {
			t.Fatal(err)
		}
		s, err := List(j, PlatformOf("linux", "amd64"))
		if err != nil {
			fuzzing.Readable(t, err.Error(), text)
			return
		}
		for _, file := range s.App {
			if info, err := os.Stat(file.Source); len(s.Problems) == 0 && (err != nil || info.IsDir() || job.CheckLogicalName(file.Name) != nil) {
				t.Fatalf("the app has %+v", file)
			}
		}
	})
}

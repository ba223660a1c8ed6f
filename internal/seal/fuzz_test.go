package seal

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"allot/internal/job"
	"allot/internal/terms"
	"allot/internal/testkit/fuzzing"
)

// A record counts only for its own task and job, and saving it again changes nothing.
func FuzzSeal(f *testing.F) {
	project := f.TempDir()
	if err := os.Mkdir(filepath.Join(project, Dir), 0o700); err != nil {
		f.Fatal(err)
	}
	j, task := &job.Job{File: "job.toml"}, &terms.Terms{Folders: terms.Folders{Project: project, Slot: "0"}}
	task.Name.Task = "t"
	ours := fingerprint(j, task.Folders)
	f.Add(`{"version":1,"task":"t","job":"` + ours + `","inputs":["a"],"outputs":[{"name":"out","file":"t_0"}]}`)
	f.Add(`{"version":1,"task":"t","job":"other"}`)
	f.Add(`{"version":2,"task":"t"}`)
	f.Add(`{"version":1,"task":"t","jo`)
	f.Fuzz(func(t *testing.T, text string) {
		fuzzing.Write(t, pathIn(task.Folders), text)
		s, err := Load(j, task)
		if err != nil {
			fuzzing.Readable(t, err.Error(), text)
		}
		if s == nil {
			return
		}
		if s.Version != version || s.Task != "t" || s.Job != ours {
			t.Fatalf("%+v was taken for this task's", s.record)
		}
		if err := s.save(); err != nil {
			t.Fatal(err)
		}
		if again, err := Load(j, task); again == nil || !slices.Equal(again.Inputs, s.Inputs) || !slices.Equal(again.Outputs, s.Outputs) {
			t.Fatalf("%+v came back as %+v, %v", s.record, again, err)
		}
	})
}

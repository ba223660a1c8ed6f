package profile

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"allot/internal/atomicfile"
	"allot/internal/job"
	"allot/internal/testkit"
)

func profileOf(t *testing.T, text string, set map[string]string) Profile {
	j, err := job.ParseTOML("job.toml", []byte(text), set)
	testkit.Check(t, err)
	return New(j)
}

const jobText = "[params]\nseed = 1\n[[step]]\ncommand = ['app', '${param:seed}']\n[step.workers]\nunits = 8\n"

func TestOneOddTaskDoesNotSpoilIt(t *testing.T) {
	dir, p := t.TempDir(), profileOf(t, jobText, nil)
	for _, memory := range []uint64{1, 1, 1, 1, 1, 1, 1, 100, 9000, 101, 2, 102, 99} {
		testkit.Check(t, p.Record(dir, 0, Sample{WorkerMemory: memory}))
	}
	testkit.Check(t, p.Load(dir))
	if got := p.Steps[0].Typical().WorkerMemory; got != 100 || len(p.Steps[0].Samples) != keptSamples {
		t.Errorf("typical is %d of %v", got, p.Steps[0].Samples)
	}
}

func TestShapeIgnoresParametersButNotUnits(t *testing.T) {
	shape := profileOf(t, jobText, nil).Shape
	if profileOf(t, jobText, map[string]string{"seed": "2"}).Shape != shape || profileOf(t, strings.Replace(jobText, "8", "9", 1), nil).Shape == shape {
		t.Error("the shape follows the wrong things")
	}
}

func TestTwoImagesDoNotShareAProfile(t *testing.T) {
	const text = "params.image = 'a.tar'\n[[step]]\nname = 'solve'\nimage = '${param:image}'\n"
	if profileOf(t, text, nil).Shape == profileOf(t, text, map[string]string{"image": "b.tar"}).Shape {
		t.Error("what one image's entry point used would be planned for another's")
	}
}

// A later release must find this file under this name, and read it whole.
func TestVersion1OpensWhole(t *testing.T) {
	dir, p := t.TempDir(), profileOf(t, jobText, nil)
	const stored = `{"version":1,"steps":[{"name":"app","samples":[{"workers":1,"main_cpu":2,"worker_cpu":3,` +
		`"main_memory_bytes":4,"worker_memory_bytes":5,"gpu_memory_bytes":6,"gpu_utilization":0.7,"seconds":8}]}]}`
	testkit.Check(t, os.WriteFile(filepath.Join(dir, "89f090800564e8284388.json"), []byte(stored), 0o600))
	testkit.Check(t, p.Load(dir))
	if got := p.Steps[0].Typical(); got != (Sample{1, 2, 3, 4, 5, 6, 0.7, 8, 0, 0}) {
		t.Errorf("%s gives %+v", p.path(""), got)
	}
}

func TestDamagedIsReplacedAndNewerIsKept(t *testing.T) {
	dir, p := t.TempDir(), profileOf(t, jobText, nil)
	for text, kept := range map[string]bool{"{": false, `{"version":2}`: true} {
		testkit.Check(t, os.WriteFile(p.path(dir), []byte(text), 0o600))
		loadErr, recordErr := p.Load(dir), p.Record(dir, 0, Sample{})
		if now, _ := os.ReadFile(p.path(dir)); loadErr == nil || (recordErr != nil) != kept || (string(now) == text) != kept {
			t.Errorf("%s: %v, %v, then %s", text, loadErr, recordErr, now)
		}
	}
}

func TestTheProfileInUseOutlivesThoseOfAClockThatWasAhead(t *testing.T) {
	dir, p := t.TempDir(), profileOf(t, jobText, nil)
	for i := range keptProfiles {
		ahead := p
		ahead.AppVersion, ahead.Updated = i+1, time.Now().AddDate(1, 0, 0)
		data, _ := json.Marshal(ahead)
		testkit.Check(t, os.WriteFile(ahead.path(dir), data, 0o600))
	}
	draft := atomicfile.Draft(filepath.Join(dir, "killed.json"))
	testkit.Check(t, os.WriteFile(draft, nil, 0o600))
	testkit.Check(t, p.Record(dir, 0, Sample{}))
	testkit.Check(t, p.Load(dir))
	if _, err := os.Stat(draft); len(p.Steps[0].Samples) != 1 || len(paths(dir)) != keptProfiles || err == nil {
		t.Errorf("it has %d samples among %d profiles; the draft: %v", len(p.Steps[0].Samples), len(paths(dir)), err)
	}
}

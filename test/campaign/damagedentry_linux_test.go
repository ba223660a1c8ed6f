package campaign

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// A restart gives a task its own entry back as it is, but not if its steps cannot have made the change.
func TestARestartGetsTheOriginalOfAnEntryThatStepsOnlyRead(t *testing.T) {
	for name, c := range map[string]struct {
		job  job
		file string
	}{
		"an image":               {job{image: true}, "rootfs/data"},
		"a sandboxed archive":    {job{sandbox: true, archive: "cache"}, "data"},
		"a file that setup made": {job{sandbox: true, archive: "cache", setup: true}, "made"},
	} {
		for _, seenByAnotherTask := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", seen by another task ", seenByAnotherTask), func(t *testing.T) {
				t.Parallel()
				j := c.job
				j.steps, j.persistent = []string{"queue"}, true
				s := scenario{Backend: testkit.Signals, Grant: 1}
				unbroken := play(t, j, j.downloads(t), s, nil)

				r := newTrial(t, j, j.downloads(t), s, nil)
				r.start()
				r.takeAim(fault{Point: 2}, 2)
				r.run.Quit()
				r.run.Wait()
				testkit.Need(t, !j.sandbox || r.sandboxHolds(), "allow user namespaces")
				files, _ := filepath.Glob(filepath.Join(r.ProjectDir, "allot_cache/v1/*", c.file))
				if len(files) != 1 {
					t.Fatalf("the cache holds %q", files)
				}
				r.Write(files[0], "damaged\n")
				if seenByAnotherTask { // which retires the entry by deleting its manifest
					testkit.Check(t, os.Remove(strings.TrimSuffix(files[0], "/"+c.file)+".files"))
				}
				r.start()
				_, err := judge(r.finish(), unbroken)
				testkit.Check(t, err)
			})
		}
	}
}

// Such an entry has no manifest, as one that another task has found damaged has none.
func TestASandboxedTaskKeepsAnEntryThatServesOnlyItself(t *testing.T) {
	t.Parallel()
	j := job{steps: []string{"queue"}, sandbox: true, archive: "cache", setup: true}
	r := newTrial(t, j, j.downloads(t), scenario{Backend: testkit.Signals, Grant: 1}, nil)
	r.Write("job.toml", strings.Replace(j.toml(t), "'setup']", "'setup', '${slot}']", 1))
	r.start()
	r.takeAim(fault{Point: 2}, 2)
	r.run.Quit()
	r.run.Wait()
	r.start()
	if got := r.finish(); got.status != 0 || !strings.Contains(r.Stderr(), archiveName+" is in the cache") {
		t.Errorf("the restart did not use the entry; the task ended with %q", got.message)
	}
}

// The task may have stored its entry's path, so it must not lose that entry over a harmless file.
func TestASandboxedTaskKeepsAnEntryToWhichAFileWasAdded(t *testing.T) {
	t.Parallel()
	j := job{steps: []string{"queue"}, sandbox: true, archive: "cache"}
	r := newTrial(t, j, j.downloads(t), scenario{Backend: testkit.Signals, Grant: 1}, nil)
	r.start()
	r.takeAim(fault{Point: 2}, 2)
	r.run.Quit()
	r.run.Wait()
	files, _ := filepath.Glob(filepath.Join(r.ProjectDir, "allot_cache/v1/*/data"))
	if len(files) != 1 {
		t.Fatalf("the cache holds %q", files)
	}
	r.Write(files[0]+".added", "")
	r.start()
	if got := r.finish(); got.status != 0 || !strings.Contains(r.Stderr(), archiveName+" is in the cache") {
		t.Errorf("the restart did not use the entry; the task ended with %q", got.message)
	}
}

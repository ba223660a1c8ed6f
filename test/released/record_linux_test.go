package released

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
)

var (
	releasedBinary = flag.String("released", "", "the released binary, for the tests that run it")
	rewriteTask    = flag.Bool("rewrite-task", false, "rewrite testdata/task from the -released binary; use the script 'rewrite'")
)

// The folders of the recorded task. The first two are copies of the client's data directory.
const (
	whileRunning = "testdata/task/running" // only the files that a quit removes
	afterQuit    = "testdata/task/quit"
	clientFile   = "testdata/task/client.json"
)

// The job's credit, and what it has earned with its first step and half of its queue.
const fullCredit, creditAtQuit = 100, 62.5

// clientMemory is what the client knows of a task that it has quit.
type clientMemory struct {
	DataDir                      string
	CPU, CheckpointCPU, Fraction float64
	Trickles                     []string
}

// newSlot returns a slot with the job and its inputs.
func newSlot(t *testing.T) *testkit.Slot {
	s := testkit.NewSlot(t, testkit.Signals)
	s.Write("job.toml", readFile(t, "testdata/inputs/job.toml"))
	s.Write(s.Link("env.tar", "env_1.tar"), archiveWith(t, "data.txt", "unpacked\n"))
	testkit.Check(t, os.Symlink(testkit.FakeApp(t), s.Path("fakeapp")))
	return s
}

// runReleaseHalfway runs the released binary into the middle of the queue, and there calls beforeQuit.
func runReleaseHalfway(t *testing.T, s *testkit.Slot, beforeQuit func()) clientMemory {
	s.Program = *releasedBinary
	task := s.Start()
	task.AwaitStatus("the trickles for half of the queue", func(testkit.Status) bool {
		trickles := task.Trickles()
		return near(testkit.Sum(trickles, "credit"), creditAtQuit) && len(scores(trickles)) == 1
	})
	s.Write("spin", "")
	s.Await("spun")
	beforeQuit()
	task.Quit()
	if exit := task.Wait(); exit != (testkit.Exit{}) || s.Report().EndReason != "quit" {
		t.Fatalf("the release ended with %+v and %+v", exit, s.Report())
	}
	s.Program = ""
	last := task.Last()
	return clientMemory{dataDir(s), last.CPU, last.CheckpointCPU, last.Fraction, task.Trickles()}
}

func TestRewriteTask(t *testing.T) {
	if !*rewriteTask {
		t.Skip("the script 'rewrite' runs this")
	}
	if *releasedBinary == "" {
		t.Fatal("-rewrite-task needs -released")
	}
	testkit.Check(t, os.RemoveAll(filepath.Dir(clientFile)))
	s := newSlot(t)
	client := runReleaseHalfway(t, s, func() {
		copyFiles(t, dataDir(s), whileRunning, func(name string) bool {
			return name == "slots/0/allot_processes.json" || strings.HasPrefix(name, "allot_ledger/")
		})
	})
	// The client and newSlot make these anew at each start.
	remade := []string{"init_data.xml", "boinc_mmap_file", "stderr.txt", "job.toml", "env.tar", "env_1.tar"}
	copyFiles(t, dataDir(s), afterQuit, func(name string) bool {
		return !slices.Contains(remade, filepath.Base(name)) && filepath.Ext(name) != ".html"
	})
	testkit.Check(t, os.WriteFile(clientFile, []byte(encode(t, client)+"\n"), 0o644))
}

func copyFiles(t *testing.T, from, to string, wanted func(name string) bool) {
	for name, text := range readFiles(t, from) {
		if path := filepath.Join(to, name); wanted(name) {
			testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
			testkit.Check(t, os.WriteFile(path, []byte(text), 0o644))
		}
	}
}

// readFiles returns the text of each regular file under a folder, by its relative name.
func readFiles(t *testing.T, dir string) map[string]string {
	texts := map[string]string{}
	folder := os.DirFS(dir)
	testkit.Check(t, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		text, err := fs.ReadFile(folder, name)
		if errors.Is(err, fs.ErrNotExist) { // a running task's draft
			return nil
		}
		texts[name] = string(text)
		return err
	}))
	return texts
}

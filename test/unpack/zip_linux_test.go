package unpack_test

import (
	"archive/tar"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"allot/internal/testkit"
)

func TestDamagedListOfInputsGivesTheSameZipOrAFailure(t *testing.T) {
	t.Parallel()
	const stock, own, deleted = "initial_file_list", "allot_inputs", "deleted"
	archive := packEntries(t, false, harmless, entry{tar.TypeReg, "input.xml", ""})
	for _, jobFile := range []string{"job.toml", "job.xml"} {
		want := useSlot(t, jobFile).result
		for name, c := range map[string]struct {
			damage map[string]string
			fails  bool
		}{
			"empty":             {damage: map[string]string{stock: ""}},
			"deleted":           {damage: map[string]string{stock: deleted}},
			"naming an output":  {damage: map[string]string{stock: "wrapper_checkpoint.txt\nmy-out-0\nmy-out-first\n"}},
			"Allot's copy torn": {damage: map[string]string{own: "allot inputs 1\n"}, fails: jobFile == "job.toml"},
			"both empty":        {damage: map[string]string{stock: "", own: ""}, fails: true},
		} {
			t.Run(jobFile+" "+name, func(t *testing.T) {
				t.Parallel()
				s := everyNameSlot(t, jobFile, archive)
				first := quitHalfway(t, s, func() {})
				for file, text := range c.damage {
					if s.Write(file, text); text == deleted {
						testkit.Check(t, os.Remove(s.Path(file)))
					}
				}
				if c.fails {
					if wantFailure(t, s, own); s.Exists("result.zip") {
						t.Error("there is a zip all the same")
					}
					return
				}
				second := s.Start()
				wantSuccess(t, s, second)
				if got := resultOf(t, s, first, second); !maps.Equal(got, want) {
					t.Errorf("got %.60q, want %q", got, want)
				}
			})
		}
	}
}

func zipJob(script, pattern string) string {
	return fmt.Sprintf("[[unpack]]\narchive = 'input'\n[[step]]\ncommand = ['sh', '-ec', '%s']\n"+
		"[zip_output]\narchive = 'result.zip'\npatterns = ['%s']\n", script, pattern)
}

func TestStepMayDeleteTheListOfInputs(t *testing.T) {
	t.Parallel()
	const script = `rm initial_file_list allot_inputs; echo 1 >my-out`
	s := newSlot(t, testkit.Signals, zipJob(script, "^my-"), packEntries(t, false, harmless))
	wantSuccess(t, s, s.Start())
	if got := zipContent(t, s.Path("result.zip")); !maps.Equal(got, map[string]string{"my-out": "1\n"}) {
		t.Errorf("the zip holds %q", got)
	}
}

func TestLogNamesAllThatIsLeftOut(t *testing.T) {
	t.Parallel()
	const script = `echo new >rewritten; mkdir d; echo 1 >d/kept; ln -s ../init_data.xml d/soft; ln init_data.xml d/hard; ` +
		`cp init_data.xml d/copy; ln -s gone d/dangling; ln -s .. d/up; mkfifo d/pipe; touch allot_mine`
	s := newSlot(t, testkit.Signals, zipJob(script, "."), packEntries(t, false,
		harmless, entry{tar.TypeReg, "rewritten", "old\n"}, entry{tar.TypeFifo, "fifo", ""}))
	wantSuccess(t, s, s.Start())
	if got := zipContent(t, s.Path("result.zip")); !maps.Equal(got, map[string]string{"rewritten": "new\n", "d/": "", "d/kept": "1\n"}) {
		t.Errorf("the zip holds %.60q", got)
	}
	for _, name := range strings.Fields("fifo my-data init_data.xml d/soft d/hard d/copy d/dangling d/up d/pipe allot_mine") {
		wantInLog(t, s, `"`+name+`"`)
	}
}

func TestLongSuspendWhilePatternsAreMatched(t *testing.T) {
	t.Parallel()
	testkit.Heavy(t, "it stays suspended for longer than a pattern may take")
	// The pattern tries each way to split the letters of a name, so nearly all of the zip's time goes to matching.
	const script = `touch aaa; for i in $(seq 20); do touch aaaaaaaaaaaaaaaaaa-$i; done`
	s := newSlot(t, testkit.Signals, zipJob(script, "^(a+)+$"), packEntries(t, false, harmless))
	s.Init.NCPUs = 0.1 // the zip then lasts for many seconds, so a late look still finds it
	task := s.Start()
	testkit.WaitFor(t, "the zip to be matching", func() bool {
		return slices.ContainsFunc(s.Processes(), func(p testkit.Process) bool {
			used, _ := p.CPUSeconds() // 0 if it has just ended
			return p.Args[0] == "allot:zip" && used > 0.05
		})
	})
	task.Suspend()
	time.Sleep(7 * time.Second)
	s.Init.NCPUs = 1
	task.Reread()
	task.Resume()
	wantSuccess(t, s, task)
	if got := zipContent(t, s.Path("result.zip")); !maps.Equal(got, map[string]string{"aaa": ""}) {
		t.Errorf("the zip holds %q", got)
	}
}

package programs

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// each is a queue whose script gets an input as $1, and its name as $2.
func each(pattern, script string) string {
	return fmt.Sprintf("[[step]]\n[step.workers]\ninputs = '%s'\ncommand = %s", pattern, sh(script, "${input}", "${input_name}"))
}

// eachPersistently is each for a worker that reads $1 from its input. The script must succeed for the unit to be done.
func eachPersistently(pattern, script string) string {
	loop := `while IFS= read -r line; do set -- "$${line#*	}"; if (` + script + `); then echo allot done; else echo allot failed; fi; done`
	return fmt.Sprintf("[[step]]\n[step.workers]\ninputs = '%s'\npersistent = true\ncommand = %s", pattern, sh(loop))
}

var queues = map[string]func(pattern, script string) string{"processes": each, "persistent": eachPersistently}

func (s slot) inputs(names ...string) {
	for _, name := range names {
		s.Write(name, name+"\n")
	}
}

func TestEachNameStaysOneArgument(t *testing.T) {
	names := []string{" a b .in", `"q" 'r'.in`, "$(x) ${input};*.in", "--help.in", "a\tb\\.in", "é\xff.in"}
	for kind, queue := range queues {
		t.Run(kind, func(t *testing.T) {
			s := newSlot(t)
			s.inputs(append(names, "._hidden.in", "folder.in/x")...)
			s.job(queue("*.in", `cat "$1"`), "stdout = 'out/${input_name}.txt'")
			s.finish()
			for _, name := range names {
				s.expectFile("out/"+strings.TrimSuffix(name, ".in")+".txt", name+"\n")
			}
			if outputs, _ := os.ReadDir(s.Path("out")); len(outputs) != len(names) {
				t.Errorf("the outputs are %v", outputs)
			}
		})
	}
}

func TestInputsComeFromArchivesAndLinks(t *testing.T) {
	for name, c := range map[string]struct{ unpack, pattern string }{
		"in the slot": {"", "data/in/*"}, "cached": {"cache = true", "data/in/*"}, "by macro": {"cache = true", "${dir:data}/*/*"}, "linked": {"", "link_*"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.writeZip("data.zip", map[string]string{"in/b": "2\n", "in/a": "1\n"})
			s.Write(s.Link("link_a", "y"), "1\n")
			s.Write(s.Link("link_b", "x"), "2\n")
			s.Write("work/keep", "")
			s.job("[[unpack]]\narchive = 'data.zip'\ninto = 'data'", c.unpack,
				strings.Replace(each(c.pattern, `test "$ALLOT_INPUT" = "$1" && cat "$1"`), "\n", "\ndir = 'work'\n", 1), "stdout = 'all'", "max = 1")
			s.finish()
			s.expectFile("all", "1\n2\n")
		})
	}
}

func TestAPatternPassesOverTheTasksOwnFiles(t *testing.T) {
	s := newSlot(t)
	s.inputs("molecule.xml")
	s.job(each("*", `echo "$1"`), "stdout = 'all'")
	s.finish()
	s.expectFile("all", "molecule.xml\n")
}

func TestAnEarlierStepsOutputsCanBeInputs(t *testing.T) {
	s := newSlot(t)
	s.Link("part_all", "result")
	s.job("[[step]]\n[step.workers]\nunits = 2\ncommand = ['echo', '${unit}']\nstdout = 'part_${unit}'", each("part_*", `cat "$1"`), "stdout = 'part_all'", "max = 1")
	s.finish()
	s.expectFile(s.ProjectDir+"/result", "0\n1\n")
}

func TestTheListIsFixedAtTheFirstStart(t *testing.T) {
	for kind, queue := range queues {
		t.Run(kind, func(t *testing.T) {
			s := newSlot(t)
			s.inputs("in/b", "in/c", "in/d")
			s.job(queue("in/*", `if test $1 = in/c; then echo >waits; `+await("go")+`; fi; cat $1`), "stdout = 'all'", "max = 1")
			task := s.Start()
			s.Await("waits")
			s.quit(task)
			s.inputs("in/a", "go")
			testkit.Check(t, os.Remove(s.Path("in/b")))
			s.finish()
			s.expectFile("all", "in/b\nin/c\nin/d\n")
		})
	}
}

func TestALostListFailsTheTask(t *testing.T) {
	s := newSlot(t)
	s.inputs("in/a", "in/b")
	s.job(each("in/*", `test $2 = a || { echo >waits; sleep 1000; }`), "max = 1")
	task := s.Start()
	s.Await("waits")
	s.quit(task)
	testkit.Check(t, os.Truncate(s.Path("allot_unit_inputs.txt"), 40))
	s.expectExit(s.Start(), 206)
	s.expectLog("it is unknown which inputs are finished")
}

func TestABadListIsRefusedByRunAndByPlan(t *testing.T) {
	for name, c := range map[string]struct {
		job, cause string
		planExit   int
	}{
		"no match":       {each("in/*.PDB", "true"), "matches no file; compare it", 0},
		"no folder":      {each("out/*", "true"), `there is no folder "out"`, 0},
		"only folders":   {each("in/su*", "true"), "only folders", 0},
		"one level down": {each("in/m*", "true"), `"in/sub/m" is one folder further down`, 0},
		"one script":     {"[[step]]\n[step.workers]\ninputs = 'in/*/m'\ncommand = " + sh("cp ${input} ${input_name}.out"), "would share the output", 2},
		"shared output":  {each("in/*.pdb", "true") + "\nstdout = 'in/a.pdb'", "would change one of the inputs", 2},
		"one argument":   {each("in/a.*", "true"), `"in/a.pdb" and "in/a.sdf", which have one ${input_name}`, 2},
		"one stream":     {eachPersistently("in/*/*", "true") + "\nstdout = '${input_name}.out'", `would share the output "${input_name}.out"`, 2},
		"its input":      {each("in/*.pdb", "true") + "\nstdout = 'in/${input_name}.pdb'", "would change one of the inputs", 2},
		"the job":        {each("in/job.*", "true") + "\nstderr = '${input_name}.toml'", "would change the job file", 2},
		"a line break":   {eachPersistently("in/*.txt", "true"), "a name with a line break", 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.inputs("in/a.pdb", "in/a.sdf", "in/job.sdf", "in/x\ny.txt", "in/sub/m", "in/sub2/m")
			s.job(c.job)
			s.atDesk("plan >stdout.txt 2>&1")
			s.expectExit(s.Start(), c.planExit)
			s.expectIn("stdout.txt", "job.toml:3: inputs", c.cause)
			s.atDesk("run")
			s.expectExit(s.Start(), 2)
			s.expectLog("job.toml:3: inputs", c.cause)
		})
	}
}

func TestAnUnreadableFolderIsNotPassedOver(t *testing.T) {
	s := newSlot(t)
	s.inputs("in/a/x", "in/b/y")
	testkit.Check(t, os.Chmod(s.Path("in/b"), 0))
	defer func() { testkit.Check(t, os.Chmod(s.Path("in/b"), 0o755)) }()
	s.job(each("in/*/*", "true"))
	s.expectExit(s.Start(), 206)
	s.expectLog("cannot be listed", "in/b")
}

func TestAnOutputNamedAfterItsInputStaysInTheSlot(t *testing.T) {
	s := newSlot(t)
	s.Write(s.Link("a.lig", "unit_1"), "text")
	s.job(each("*.lig", `cat "$1"`), "stdout = '${input}.out'")
	s.finish()
	s.expectFile("a.lig.out", "text")
	for _, pattern := range []string{"data/*", "${dir:data}/*"} {
		s := slotFor(t)
		s.writeZip("data.zip", map[string]string{"b": ""})
		s.job("[[unpack]]\narchive = 'data.zip'\ninto = 'data'\ncache = true", each(pattern, "true"), "stdout = '${input}.out'")
		s.expectExit(s.Start(), 206)
		s.expectLog("would change a cached folder")
	}
}

func TestPlanLooksForInputsInTheArchive(t *testing.T) {
	s := newSlot(t)
	s.writeZip("data.zip", map[string]string{"data/a.sdf": ""})
	s.atDesk("plan >stdout.txt")
	for pattern, warning := range map[string]string{
		"data/*.sdf": `matches no file that data.zip brings, such as "data/data/a.sdf"`, "typo/*": `there is no folder "typo"`, "${dir:data}/*/*.sdf": "",
	} {
		s.job("[[unpack]]\narchive = 'data.zip'\ninto = 'data'", each(pattern, "true"))
		s.expectExit(s.Start(), 0)
		if s.expectIn("stdout.txt", warning); warning == "" && strings.Contains(s.Read("stdout.txt"), "Warnings") {
			t.Errorf("%s gets a warning", pattern)
		}
	}
}

func TestPlanShowsHowAProgramIsRun(t *testing.T) {
	s := newSlot(t)
	s.inputs("in/a b.sdf", "in/c.sdf")
	s.job("[[unpack]]\narchive = 'env.zip'\nactivate = 'conda'", resumer("['a', 's_*']"), counts, "progress_log = 'run.log'", "line_buffered = true",
		"launcher = true", "stop_signal = 'USR1'", each("in/*", "true"), "max_failed = 2")
	s.atDesk("plan >stdout.txt")
	s.expectExit(s.Start(), 0)
	s.expectIn("stdout.txt", "activated as by conda", "in run.log, out of 100", "output: line by line", "checkpoints: a 's_*'", "sh '${checkpoint}'",
		"SIGUSR1 to the programs that it launches", "sh 'in/a b.sdf' 'a b'", "inputs: 'in/*', now 2 files", "may fail: 2 units", "even if every unit fails")
}

// manyInputs runs a persistent queue that prints the name of each of its files. The file "peak" gets Allot's memory.
func manyInputs(s slot, count int, run func()) {
	testkit.Check(s.t, os.Mkdir(s.Path("in"), 0o755))
	var want []string
	for i := range count {
		want = append(want, fmt.Sprintf("in/ligand_%07d.pdbqt\n", i))
		testkit.Check(s.t, os.WriteFile(s.Path(strings.TrimSpace(want[i])), nil, 0o644))
	}
	s.job("[[step]]\n[step.workers]\ninputs = 'in/*.pdbqt'\npersistent = true\nstdout = 'all'",
		"command = "+sh(`while read -r unit file; do echo $file; echo allot done; done; grep VmHWM /proc/$PPID/status >peak`))
	if run(); !slices.Equal(slices.Sorted(strings.Lines(s.Read("all"))), want) {
		s.t.Errorf("not each of the %d inputs has its line", count)
	}
}

func TestAHundredThousandInputs(t *testing.T) {
	testkit.Heavy(t, "it makes 100,000 files")
	s := newSlot(t)
	manyInputs(s, 100_000, s.finish)
}

// BenchmarkInputs gives the time for each input, and the peak memory of Allot's inner process.
func BenchmarkInputs(b *testing.B) {
	for _, count := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			s := slotFor(b)
			manyInputs(s, count, func() {
				b.ResetTimer()
				for range b.N {
					s.atDesk("run --cpus 1")
					s.finish()
				}
				b.StopTimer()
			})
			var kilobytes float64
			_, err := fmt.Sscanf(s.Read("peak"), "VmHWM: %g", &kilobytes)
			testkit.Check(b, err)
			b.ReportMetric(kilobytes*1024/1e6, "MB")
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/input")
		})
	}
}

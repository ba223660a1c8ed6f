package counts

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/gromacs"
)

const systemPython = "/usr/bin/python3"

// realWays returns a command for each way of counting CPUs.
func realWays(t *testing.T) map[string][]string {
	testkit.Heavy(t, "it needs C++, Java, Node, psutil and three Pythons")
	dir := testkit.TempDir(t)
	built := func(name string) string { return filepath.Join(dir, name) }
	for _, command := range [][]string{
		{"g++", "-fopenmp", "-o", built("dynamic"), "testdata/count.cpp"},
		{"g++", "-fopenmp", "-static", "-o", built("static"), "testdata/count.cpp"},
		{"go", "build", "-o", built("go"), "testdata/count.go"},
		{"javac", "-d", dir, "testdata/Count.java"},
		{"node", "--version"},
		{systemPython, "-c", "import psutil"},
	} {
		output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
		testkit.Need(t, err == nil, fmt.Sprintf("install g++, default-jdk-headless, nodejs and python3-psutil; %s said: %v %s", command[0], err, output))
	}
	python := func(program, flags, expression string) []string {
		return []string{program, flags, "import os, multiprocessing; print(" + expression + ")"}
	}
	newPython := testkit.CondaPython(t, "numba")
	ways := map[string][]string{
		"nproc":                 {"nproc"},
		"getconf":               {"getconf", "_NPROCESSORS_ONLN"},
		"cpuinfo":               {"grep", "-c", "^processor", "/proc/cpuinfo"},
		"lscpu":                 shell("lscpu --parse | grep -vc '^#'"),
		"Go":                    {built("go")},
		"Java":                  {"java", "-XX:-UsePerfData", "-cp", dir, "Count"},
		"Node's cpus":           {"node", "-p", "os.cpus().length"},
		"Node's parallelism":    {"node", "-p", "os.availableParallelism()"},
		"psutil":                python(systemPython, "-Ic", "__import__('psutil').cpu_count()"),
		"psutil's cores":        python(systemPython, "-Ic", "__import__('psutil').cpu_count(logical=False)"),
		"the system's Python":   python(systemPython, "-c", "os.cpu_count()"),
		"the same, isolated":    python(systemPython, "-Ic", "os.cpu_count()"),
		"Python 3.13":           python(newPython, "-c", "os.cpu_count()"),
		"Python 3.13, isolated": python(newPython, "-Ic", "os.cpu_count()"),
		"Python's pool":         python(newPython, "-Ic", "multiprocessing.Pool()._processes"),
		"Python 2":              python(testkit.CondaPython(t, "python2"), "-c", "multiprocessing.cpu_count()"),
	}
	for _, linked := range []string{"dynamic", "static"} {
		for _, way := range []string{"sysconf", "affinity", "concurrency", "openmp"} {
			ways[linked+" "+way] = []string{built(linked), way}
		}
	}
	return ways
}

func TestEveryWayOfCountingGivesTheGrant(t *testing.T) {
	ways := realWays(t)
	var job strings.Builder
	for name, command := range ways {
		job.WriteString(step(command, "stdout = "+strconv.Quote(name)))
	}
	t.Run("with the flag", func(t *testing.T) {
		s := newSlot(t, testkit.Signals)
		s.run(job.String(), "--allot-limit-cpu-count")
		for name := range ways {
			s.expect(name, "1")
		}
	})
	t.Run("without it", func(t *testing.T) {
		s := newSlot(t, testkit.Signals)
		s.run(job.String())
		for name := range ways {
			// Two CPUs may be one core, and Java and Node follow a container's quota.
			if count, _ := strconv.Atoi(strings.TrimSpace(s.Read(name))); count < 2 && name != "psutil's cores" && name != "Java" && name != "Node's parallelism" {
				t.Errorf("%s counts %d by itself, so it shows nothing", name, count)
			}
		}
	})
}

const bothCounts = "nproc; getconf _NPROCESSORS_ONLN"

func TestTheKeyHoldsForItsStepUnderEachBackEnd(t *testing.T) {
	for _, backend := range []testkit.Backend{testkit.Signals, testkit.Cgroup1, testkit.Cgroup2} {
		t.Run(string(backend), func(t *testing.T) {
			testkit.Need(t, backend.Available(), "run as root on a host with both kinds of cgroup")
			s := newSlot(t, backend)
			s.Init.NCPUs = 0.5
			host, err := exec.Command("sh", "-c", bothCounts).Output()
			testkit.Check(t, err)
			s.run(step(shell(bothCounts), limited, "stdout = 'limited'") + step(shell(bothCounts), "stdout = 'next'"))
			s.expect("limited", "1 1")
			s.expect("next", strings.Join(strings.Fields(string(host)), " "))
			if mounts, _ := os.ReadFile("/proc/self/mounts"); strings.Contains(string(mounts), "allot /") {
				t.Errorf("the view shows outside the task:\n%s", mounts)
			}
		})
	}
}

func TestTheViewChangesNothingElseOfAProgram(t *testing.T) {
	s := newSlot(t, testkit.Signals)
	s.Write("sub/input", "text")
	// A loader that is told to bind every symbol at once would end Allot itself.
	keys := []string{"dir = 'sub'", "stdin = 'sub/input'", "env = { LD_BIND_NOW = '1', GODEBUG = 'inittrace=1', EMPTY = '' }"}
	describe := append(shell(`cat; pwd; id -u; id -g; ulimit -n; umask; nice; ls /proc/self/fd; printf '[%s]' "$0" "$@"
		grep -E '^(Cap[IPEA]|Sig[IB]|NoNew)' /proc/self/status; env | sort | grep -vE '^(ALLOT_TASK|ALLOT_CPU_COUNT|PYTHON_CPU_COUNT)='`), "name", "", "two words")
	s.run(step(describe, append(keys, "stdout = 'plain'")...) + step(describe, append(keys, limited, "stdout = 'limited'")...))
	if plain, viewed := s.Read("plain"), s.Read("limited"); plain != viewed || !strings.Contains(plain, "LD_BIND_NOW=1") {
		t.Errorf("without the key:\n%s\nwith it:\n%s", plain, viewed)
	}
}

func TestAProgramThatCannotStartIsExplained(t *testing.T) {
	s := newSlot(t, testkit.Signals)
	s.Write("app", "#!/no/such/interpreter\n")
	s.Write("job.toml", step([]string{"./app"}, limited))
	if exit := s.Start().Wait(); exit.Code == 0 || !strings.Contains(s.Stderr(), "/no/such/interpreter") {
		t.Errorf("the task ended with %+v", exit)
	}
}

func TestGromacsStartsOneThreadUnderAJobXML(t *testing.T) {
	testkit.Heavy(t, "it needs GROMACS")
	s := newSlot(t, testkit.Signals)
	s.Write("topol.tpr", gromacs.Input(t, 8, 20))
	s.Write("job.xml", "<job_desc><task><application>"+gromacs.Program+"</application><command_line>mdrun</command_line></task></job_desc>")
	s.expectSuccess(s.Start("--allot-limit-cpu-count"))
	if log := s.Read("md.log"); !strings.Contains(log, "Using 1 MPI thread") || !strings.Contains(log, "Using 1 OpenMP thread") {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestAPoolIsNoLargerThanMemoryAllows(t *testing.T) {
	s := newSlot(t, testkit.Signals)
	s.Init.NCPUs, s.Init.HostMemory, s.Init.BusyRAM, s.Init.IdleRAM = 8, 250e6, 100, 100
	s.run(`[[step]]
command = ["` + systemPython + `", "-c", "import multiprocessing as m, os; print(m.Pool()._processes, os.environ['MC_CORES'], ${workers})"]
limit_cpu_count = true
stdout = "sizes"
workers = { memory = "100MB" }`)
	s.expect("sizes", "2 2 2")
}

func TestAProgramsOwnWorkerKeepsItsThreadsAndPythonStillCountsOne(t *testing.T) {
	s := newSlot(t, testkit.Signals)
	s.Init.NCPUs = 2
	python := systemPython + " -c 'import os; print(os.cpu_count())'"
	s.run(step(shell("echo ${threads}; "+bothCounts+"; "+python), limited, "stdout = 'counts'", "workers = { max = 1 }"))
	s.expect("counts", "2 2 2 1")
}

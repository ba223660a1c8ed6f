package launch

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"allot/internal/taskfiles"
)

// defaultThreadVariables only give a runtime's thread pool its default size. A program can still
// choose another, and is not told that the host is smaller. Julia's is left out: its default is 1.
var defaultThreadVariables = []string{
	"GOMAXPROCS", "NUMEXPR_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENMM_CPU_THREADS",
	"POLARS_MAX_THREADS", "RAYON_NUM_THREADS", "TF_NUM_INTRAOP_THREADS",
}

// overridingOpenMP are the defaults whose runtimes would otherwise follow OMP_NUM_THREADS.
var overridingOpenMP = []string{"NUMEXPR_NUM_THREADS", "OPENBLAS_NUM_THREADS"}

// bindingThreadVariables can contradict a program's own choice of threads.
var bindingThreadVariables = []string{
	"OMP_NUM_THREADS",        // GROMACS refuses a flag that disagrees with it
	"MKL_NUM_THREADS",        // PyTorch sizes OpenMP by it, even if the program has set OMP_NUM_THREADS
	"NUMBA_NUM_THREADS",      // a maximum: asking for more raises an exception
	"ROOT_MAX_THREADS",       // a maximum
	"VECLIB_MAXIMUM_THREADS", // a maximum
	"TF_NUM_INTEROP_THREADS", // at 1, operations that wait for each other hang
}

// cpuCountVariables change how many CPUs Python, joblib and R's parallelly count. That sizes their
// process pools, but a program that asks for one less than that count then asks for none.
var cpuCountVariables = []string{pythonCPUCount, "LOKY_MAX_CPU_COUNT", "MC_CORES"}

const pythonCPUCount = "PYTHON_CPU_COUNT"

// allCountsVariable is set with limit_cpu_count = "all". It tells sitecustomize.py to answer for psutil too.
const allCountsVariable = "ALLOT_CPU_COUNT"

//go:embed sitecustomize.py
var sitecustomize []byte

func threadsFor(variable string, threads int) string {
	if variable == "NUMEXPR_NUM_THREADS" { // asked for more, it prints an error and starts none
		threads = min(threads, 64)
	}
	return strconv.Itoa(threads)
}

// sizePools tells runtimes how many threads to start, and how many processes.
func (e environment) sizePools(threads, cpuCount int) {
	for _, name := range slices.Concat(defaultThreadVariables, bindingThreadVariables) {
		e[name] = threadsFor(name, threads)
	}
	for _, name := range cpuCountVariables {
		e[name] = strconv.Itoa(cpuCount)
	}
}

// suggestPools is sizePools for a program that must run as it would without Allot. It sets only
// defaults, and none that would override a variable that is already set.
func (e environment) suggestPools(threads int) {
	for _, name := range defaultThreadVariables {
		if e["OMP_NUM_THREADS"] == "" || !slices.Contains(overridingOpenMP, name) {
			e.setDefault(name, threadsFor(name, threads))
		}
	}
}

// capsOpenMP reports whether the task is held to fewer CPUs than OpenMP starts threads by default.
// Threads that spin while they wait for one another would then use up the grant. With a CPU for each
// thread, spinning is faster.
func (s Setting) capsOpenMP() bool {
	return !s.Terms.NoCPULimit && s.Plan.CPUs < float64(runtime.NumCPU())
}

// writeSitecustomize writes once in a run, since a program that is running may be reading the file.
func (l *Launcher) writeSitecustomize(scratch string) (dir string, err error) {
	if l.pythonDir != "" {
		return l.pythonDir, nil
	}
	dir = filepath.Join(scratch, "allot_python")
	if err = taskfiles.MkdirAll(dir, 0o777); err == nil {
		err = taskfiles.WriteFile(filepath.Join(dir, "sitecustomize.py"), sitecustomize, 0o666)
	}
	if err != nil {
		return "", fmt.Errorf("cannot set up limit_cpu_count: %w", err)
	}
	l.pythonDir = dir
	return dir, nil
}

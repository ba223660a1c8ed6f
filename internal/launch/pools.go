package launch

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// threadVariables size the thread pools of common runtimes. Julia's is left out: its default is 1.
var threadVariables = []string{
	"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS",
	"NUMBA_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS",
	"GOMAXPROCS", "RAYON_NUM_THREADS", "POLARS_MAX_THREADS", "OPENMM_CPU_THREADS", "ROOT_MAX_THREADS",
}

// cpuCountVariables size the process pools of Python, joblib and R.
var cpuCountVariables = []string{"PYTHON_CPU_COUNT", "LOKY_MAX_CPU_COUNT", "MC_CORES"}

//go:embed sitecustomize.py
var sitecustomize []byte

// sizePools tells runtimes how many threads to start, and how many processes.
func (e environment) sizePools(threads, cpuCount int) {
	for _, name := range threadVariables {
		e[name] = strconv.Itoa(threads)
	}
	e["NUMEXPR_NUM_THREADS"] = strconv.Itoa(min(threads, 64)) // asked for more, it prints an error and starts none
	for _, name := range cpuCountVariables {
		e[name] = strconv.Itoa(cpuCount)
	}
}

// writeSitecustomize writes once in a run, since a program that is running may be reading the file.
func (l *Launcher) writeSitecustomize(scratch string) (dir string, err error) {
	if l.pythonDir != "" {
		return l.pythonDir, nil
	}
	dir = filepath.Join(scratch, "allot_python")
	if err = os.MkdirAll(dir, 0o777); err == nil {
		err = os.WriteFile(filepath.Join(dir, "sitecustomize.py"), sitecustomize, 0o666)
	}
	if err != nil {
		return "", fmt.Errorf("cannot set up limit_cpu_count: %w", err)
	}
	l.pythonDir = dir
	return dir, nil
}

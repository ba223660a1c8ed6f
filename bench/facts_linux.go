package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"allot/bench/results"
	"allot/internal/cgroupfs"
	"allot/internal/testkit/gromacs"
	"allot/internal/testkit/lammps"
)

const pythonVersions = `import platform, importlib.metadata as m
print(f"Python {platform.python_version()}, Gymnasium {m.version('gymnasium')}, Stable-Baselines3 {m.version('stable-baselines3')}")`

const simulatorVersions = `import ale_py, mujoco, torch
print(f"ale-py {ale_py.__version__}, MuJoCo {mujoco.__version__}, PyTorch {torch.__version__}")`

// facts describes the host and the programs. It holds no path or name that is this machine's own.
func facts(page results.Page) map[string]string {
	machine := "no hypervisor"
	if slices.Contains(strings.Fields(field("/proc/cpuinfo", "flags")), "hypervisor") {
		machine = "a virtual machine"
	}
	_, cgroup, _ := cgroupfs.Own("")
	load, _, _ := strings.Cut(field("/proc/loadavg", ""), " ")
	known := map[string]string{
		"date":        time.Now().Format(time.DateOnly),
		"cpu":         fmt.Sprintf("%d CPUs, %s, %s", runtime.NumCPU(), field("/proc/cpuinfo", "model name"), machine),
		"memory":      fmt.Sprintf("%.0f GB", count("/proc/meminfo", "MemTotal")*kibibyte/1e9),
		"load":        load,
		"kernel":      ask(`Linux [\d.]*\d`, "uname", "-sr"),
		"file system": ask(`.+`, "findmnt", "--noheadings", "--output", "FSTYPE", "--target", os.TempDir()),
		"controllers": cmp.Or(field(cgroup+"/cgroup.controllers", ""), "none"),
		"allot":       ask(`allot \S+`, *allotPath, "--version"),
		"earlier":     ask(`allot \S+`, *earlierPath, "--version"),
		"go":          runtime.Version(),
		"stock":       ask(`wrapper \([\d.]+\)`, *stockPath, "--version"),
		"python":      ask(`^Python .+`, *pythonPath, "-c", pythonVersions),
	}
	if page == results.Work {
		known["gromacs"] = "GROMACS " + ask(`\b20\d\d\.\d+`, gromacs.Program, "-quiet", "--version")
		known["lammps"] = "LAMMPS of " + ask(`\d+ \w{3} 20\d\d`, lammps.Program, "-h")
	}
	if page == results.Vectors {
		known["simulators"] = ask(`ale-py .+`, *pythonPath, "-c", simulatorVersions)
	}
	return known
}

// ask finds a pattern in what a program prints. It runs in a folder of its own, in case it leaves files.
func ask(pattern, program string, args ...string) string {
	dir, err := os.MkdirTemp("", "allot-bench")
	if err != nil {
		return "unknown"
	}
	defer os.RemoveAll(dir)
	command := exec.Command(program, args...)
	command.Dir = dir
	out, _ := command.CombinedOutput()
	return cmp.Or(regexp.MustCompile(pattern).FindString(string(out)), "unknown")
}

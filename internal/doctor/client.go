package doctor

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/shirou/gopsutil/v3/process"

	"allot/internal/host"
	"allot/internal/ledger"
	"allot/internal/size"
)

func (r *Report) checkClient(boincDir string) {
	if pid, running := findClient(); running {
		r.checkClientProcess(pid)
	} else {
		r.add("BOINC client", Note, "start the client and run this again; 'allot run' needs none", "no client is running")
	}
	if boincDir == "" {
		return
	}
	r.checkSettings(boincDir)
	if _, err := os.Stat(filepath.Join(boincDir, "client_state.xml")); err != nil {
		r.add("BOINC data", Note, "name the client's data directory with --boinc-dir, as a user who may read it", "%v", err)
		return
	}
	const little = 2_000_000_000
	if free, err := host.FreeDisk(boincDir); err == nil && free < little {
		r.add("BOINC data", Note, "free some disk space: a cached Python environment takes gigabytes", "%s has %s free", boincDir, size.Format(free))
	} else {
		r.add("BOINC data", OK, "", "%s, with %s free", boincDir, size.Format(free))
	}
	dir, _ := ledger.Dir(boincDir)
	if _, err := ledger.List(dir); err != nil {
		r.add("ledger", Note, "delete "+dir+" while no task runs", "%v", err)
	}
}

func findClient() (pid int, found bool) {
	pids, _ := process.Pids() // Processes would open a pidfd for each, which a seccomp filter may kill us for
	for _, pid := range pids {
		p := process.Process{Pid: pid}
		if name, _ := p.Name(); slices.Contains([]string{"boinc", "boinc_client", "boinc.exe"}, name) {
			return int(pid), true
		}
	}
	return 0, false
}

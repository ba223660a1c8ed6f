//go:build linux

package stock

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// deepSlot is a slot whose own path is too long for a socket, on a host with no folder to write to.
func deepSlot(t *testing.T, task string, files map[string]string) *testkit.Slot {
	s := testkit.NewSlot(t, testkit.Signals)
	s.Dir = filepath.Join(s.Dir, strings.Repeat("deep", 30))
	s.Env = []string{"HOME=/nonexistent", "TMPDIR=/nonexistent"}
	s.Write("job.xml", "<job_desc>"+task+"</job_desc>")
	for name, text := range files {
		s.Write(name, text)
	}
	return s
}

func TestSocketsFitInTheFoldersOfADeepSlot(t *testing.T) {
	t.Parallel()
	const python = "/usr/bin/python3"
	_, err := os.Stat(python)
	testkit.Need(t, err == nil, "install python3")
	const program = `
import multiprocessing, os, socket
os.closerange(3, 1024)
os.chdir("/")
with multiprocessing.Manager() as manager:
    print(manager.list([42])[0], manager.address.startswith(os.environ["TMPDIR"]))
for folder in ("TMPDIR", "HOME"):
    socket.socket(socket.AF_UNIX).bind(os.environ[folder] + "/" + "s" * 30)
`
	s := deepSlot(t, task(python, "<command_line>run.py</command_line><exec_dir>sub</exec_dir><stdout_filename>answer</stdout_filename>"),
		map[string]string{"sub/run.py": program})
	if exit := s.Start().Wait(); exit.Code != 0 || s.Read("answer") != "42 True\n" {
		t.Fatalf("ended with %+v and the answer %q", exit, s.Read("answer"))
	}
	for _, folder := range []string{"allot_tmp", "allot_home"} {
		if !s.Exists(filepath.Join(folder, strings.Repeat("s", 30))) {
			t.Errorf("the socket is not in the slot's %s", folder)
		}
	}
}

func TestOpenMPIRunsInADeepSlot(t *testing.T) {
	testkit.Heavy(t, "it needs Open MPI")
	t.Parallel()
	mpirun, err := exec.LookPath("mpirun.openmpi")
	testkit.Need(t, err == nil, "install openmpi-bin")
	s := deepSlot(t, task(mpirun, "<command_line>--oversubscribe --bind-to none --mca plm isolated -n 2 ./rank</command_line>"),
		map[string]string{"rank": "#!/bin/sh\necho $PMIX_SERVER_TMPDIR > rank$OMPI_COMM_WORLD_RANK\n"})
	if exit := s.Start().Wait(); exit.Code != 0 {
		t.Fatalf("ended with %+v", exit)
	}
	for _, name := range []string{"rank0", "rank1"} {
		if folder := s.Read(name); !strings.Contains(folder, "/allot_tmp/") || len(folder) > 107 {
			t.Errorf("%s has its session in %q", name, folder)
		}
	}
}

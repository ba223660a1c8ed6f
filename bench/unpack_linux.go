package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"allot/internal/testkit"
)

// unpacking times a task from the wrapper's start to its first step, which has to wait for an archive.
func unpacking(t *trial) {
	files := sized(10_000, 500)
	var disk syscall.Statfs_t
	testkit.Check(t, syscall.Statfs(os.TempDir(), &disk))
	if need := 20 * uint64(files) * meanFileSize; disk.Bavail*uint64(disk.Bsize) < need {
		t.Fatalf("cannot unpack: %s has less than %d MB free; set TMPDIR", os.TempDir(), need/1e6)
	}
	archive := filepath.Join(testkit.TempDir(t), "env.zip")
	testkit.Check(t, writeArchive(archive, files))

	// Slots stay until the end, as deleting thousands of files slows the next ones that a file system makes.
	t.run("speed", func(t *trial) {
		for range rounds(3, 75*time.Second) {
			if *stockPath != "" {
				t.add("stock/s", timeUnpack(t, unzipSlot(t, stock, 1, archive), "lib", files))
			}
			t.add("grant 1/s", timeUnpack(t, unzipSlot(t, signals, 1, archive), "lib", files))
			t.add("grant 2/s", timeUnpack(t, unzipSlot(t, signals, 2, archive), "lib", files))
			s := unzipSlot(t, signals, 1, archive)
			for _, task := range []string{"first task", "later task"} {
				s.Dir = filepath.Join(filepath.Dir(s.Dir), task)
				s.Link("env.zip", "env.zip")
				useTOML(t, s, "[[unpack]]\narchive = 'env.zip'\ninto = 'env'\ncache = true\n[[step]]\ncommand = "+testkit.Command(t, "rest 0"))
				t.add(task+"/s", timeUnpack(t, s, "env/lib", files))
			}
		}
	})
	t.run("tenfold", func(t *trial) {
		larger := filepath.Join(testkit.TempDir(t), "env.zip")
		testkit.Check(t, repeatArchive(larger, archive, 10))
		s := unzipSlot(t, signals, 2, larger)
		task, peak := s.Start(), 0.0
		for ; !task.Exited(); t.sleep(100 * time.Millisecond) {
			peak = max(peak, megabytes(runningAs(s.Program, s.Processes()), "status", "VmHWM:"))
		}
		awaitSuccess(t, task)
		checkFiles(t, s.Path("lib"), 10*files)
		t.add("peak MB", peak)
	})
}

func unzipSlot(t *trial, who subject, grant float64, archive string) *testkit.Slot {
	s := who.slot(t, grant, "rest 0")
	s.Write("job.xml", strings.Replace(s.Read("job.xml"), "<task>", "<unzip_input><zipfilename>env.zip</zipfilename></unzip_input>\n<task>", 1))
	testkit.Check(t, os.Link(archive, s.Link("env.zip", "env.zip")))
	s.Poll = 2 * sampling
	stampStart(s)
	return s
}

func timeUnpack(t *trial, s *testkit.Slot, folder string, files int) (seconds float64) {
	syscall.Sync() // so that no task pays for the writes of the one before
	known := len(s.Ledger.Members())
	awaitSuccess(t, s.Start())
	checkFiles(t, s.Path(folder), files)
	stamps := s.Ledger.Members()[known:]
	return stamps[1].LastBeat.Sub(stamps[0].LastBeat).Seconds()
}

func checkFiles(t *trial, folder string, want int) {
	found := 0
	testkit.Check(t, filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			found++
		}
		return err
	}))
	if found != want {
		t.Fatalf("%s holds %d files, not %d", folder, found, want)
	}
}

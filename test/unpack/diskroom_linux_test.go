package unpack_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/testkit"
)

const mib = 1 << 20

// newLargeTask has a cached archive of 2 MiB, to which its set-up command adds 4 MiB, and a disk bound of 1 MB.
func newLargeTask(t *testing.T) (*host, *testkit.Slot) {
	h := newHost(t, testkit.Signals, map[string]string{"data": strings.Repeat("x", 2*mib)})
	h.first.Init.Extra = "<rsc_disk_bound>1000000</rsc_disk_bound>"
	h.fill(h.first, cachedJobWith(setup("head -c 4M /dev/urandom > made"), "test -L env; test -s env/made"))
	return h, h.first
}

func TestTheDiskBoundDoesNotHoldForTheCache(t *testing.T) {
	h, s := newLargeTask(t)
	h.run(s)
}

func TestTheDiskBoundHoldsWhereTheCacheCannotBeUsed(t *testing.T) {
	h, s := newLargeTask(t)
	testkit.Check(t, os.Mkdir(filepath.Join(h.project, "allot_cache"), 0o555))
	s.Start().Wait()
	status, message, _ := s.Finish()
	for _, want := range []string{"cannot unpack env.tar: ", "disk bound", "folder allot_cache cannot be written to", "correct its rights"} {
		if status == 0 || !strings.Contains(message, want) {
			t.Errorf("got status %d and %q, want a failure that says %q", status, message, want)
		}
	}
}

// The project's folder holds the archive, so BOINC uses 2 MiB before the entry.
func TestATaskWaitsUntilThePreferencesLeaveRoomForItsEntry(t *testing.T) {
	for name, c := range map[string]struct {
		limit  func(*testkit.InitData)
		want   []string
		builds int // while it waits
	}{
		"size":       {func(d *testkit.InitData) { d.DiskMaxUsedGB = 0.003 }, []string{`"use no more than 0.003 GB"`, "need at least 2.00 MiB"}, 0},
		"share":      {func(d *testkit.InitData) { d.DiskMaxUsedPercent, d.DiskSize = 7, 100*mib }, []string{`"use no more than 7% of the disk"`, "need 6.0"}, 1},
		"free space": {func(d *testkit.InitData) { d.DiskMinFreeGB = 1e6 }, []string{`"leave at least 1000000 GB free" leaves 0 B`, "computing preferences."}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			h, s := newLargeTask(t)
			generous := s.Init
			c.limit(&s.Init)
			for i, delay := range []string{"60\n", "120\n"} {
				s.Start().Wait()
				wait := s.Read("boinc_temporary_exit")
				if !strings.HasPrefix(wait, delay) || strings.HasSuffix(wait, "\nnotice\n") != (i == 0) ||
					!strings.Contains(wait, c.want[0]) || !strings.Contains(wait, c.want[1]) {
					t.Fatalf("wait %d is %q, want one that says %q", i+1, wait, c.want)
				}
				if left, _ := filepath.Glob(h.project + "/allot_cache/v1/*-*"); len(left) > 0 || s.Exists("env") {
					t.Fatalf("the cache keeps %q; the slot has a folder: %t", left, s.Exists("env"))
				}
			}
			h.wantBuilds(c.builds)
			s.Init = generous
			h.run(s)
			if notes, _ := filepath.Glob(h.project + "/allot_cache/v1/needs/*"); len(notes) > 0 {
				t.Errorf("%q outlives the wait", notes)
			}

			// A hit adds nothing to the disk, so no preference stands in its way.
			c.limit(&s.Init)
			h.fill(s, s.Read("job.toml"))
			h.run(s)
			h.wantBuilds(c.builds + 1)
		})
	}
}

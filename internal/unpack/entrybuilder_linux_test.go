package unpack

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"allot/internal/cache"
	"allot/internal/terms"
)

const mib = 1 << 20

// underClient is a request for the cache of a client that may use 4 MiB. The archive lies outside its data directory.
func underClient(t *testing.T, dataDir string, archive []byte) Request {
	req := request(t, t.TempDir(), archive)
	req.CacheDir = filepath.Join(dataDir, "projects", "p", "cache")
	req.Disk = terms.DiskPreferences{DataDir: dataDir, MaxUsedGB: 4.0 / 1024}
	return req
}

func wantRefusal(t *testing.T, req Request, need string) {
	t.Helper()
	err := Run(req)
	wantError(t, err, "BOINC's disk preference", need)
	if mustNotBeCached(t, req); errors.Is(err, ErrNoCache) {
		t.Fatalf("%v would go into the slot", err)
	}
}

func TestRefusalGivesTheWholeNeedAndLeavesNothing(t *testing.T) {
	payload := strings.Repeat("x", 3*mib)
	for _, format := range []string{"zip", "tar.gz"} {
		req := underClient(t, t.TempDir(), pack(t, format, file("data", payload), file("b", payload), file("c", payload)))
		wantRefusal(t, req, "need 9.00 MiB")
		if left, _ := filepath.Glob(req.CacheDir + "/v1/*-*"); len(left) > 0 {
			t.Fatalf("%s left %q", format, left)
		}
		req.Disk.MaxUsedGB = 10.0 / 1024
		check(t, Run(req))
		mustBeCached(t, req, payload)
	}
}

func TestHardLinksCountInFullAgainstThePreferences(t *testing.T) {
	archive := pack(t, "tar", file("data", strings.Repeat("x", 2*mib)), hardLink("b", "data"), hardLink("c", "data"), hardLink("d", "data"))
	wantRefusal(t, underClient(t, t.TempDir(), archive), "need 8.00 MiB")
}

// The archive ends after its header, so reading on would show as damage.
func TestABombIsRefusedAtItsHeader(t *testing.T) {
	var bomb bytes.Buffer
	check(t, tar.NewWriter(&bomb).WriteHeader(&tar.Header{Name: "zeros", Size: 1 << 46}))
	req := underClient(t, t.TempDir(), compress(t, "tar.gz", bomb.Bytes()))
	wantRefusal(t, req, "need at least 64.0 TiB")
	req.Disk.MaxUsedGB = 0
	wantError(t, Run(req), "the disk is full", "at least 64.0 TiB")
}

func TestWhatSetUpAddsCountsAndIsNotMadeAgainAtEachTry(t *testing.T) {
	runs := filepath.Join(t.TempDir(), "runs")
	req := underClient(t, t.TempDir(), pack(t, "tar", file("data", "")))
	req.Setup = []string{"sh", "-c", `printf x >> "$0"; head -c 5M /dev/urandom > made`, runs}
	for range 3 {
		wantRefusal(t, req, "need 5.0")
	}
	wantContent(t, runs, "x")

	notes, _ := filepath.Glob(req.CacheDir + "/v1/needs/*")
	twoDaysAgo := time.Now().Add(-48 * time.Hour)
	check(t, os.Chtimes(notes[0], twoDaysAgo, twoDaysAgo))
	wantRefusal(t, req, "need 5.0")
	wantContent(t, runs, "xx")
}

func TestOnlyUnusedEntriesMakeRoomWithinThePreferences(t *testing.T) {
	dataDir, payload := t.TempDir(), strings.Repeat("x", 3*mib)
	first := underClient(t, dataDir, pack(t, "zip", file("data", payload)))
	check(t, Run(first))
	_, release := mustBeCached(t, first, payload)
	second := underClient(t, dataDir, pack(t, "tar", file("data", payload)))
	wantRefusal(t, second, "need 3.00 MiB")
	release()
	check(t, Run(second))
	mustNotBeCached(t, first)
	_, release = mustBeCached(t, second, payload)
	release()

	// An entry that only its set-up command makes too large is kept, and not built a second time.
	runs := filepath.Join(t.TempDir(), "runs")
	third := underClient(t, dataDir, pack(t, "tar", file("data", "")))
	third.Setup = []string{"sh", "-c", `printf x >> "$0"; head -c 3M /dev/urandom > made`, runs}
	check(t, Run(third))
	mustNotBeCached(t, second)
	wantContent(t, runs, "x")
}

func TestDataDirectoryIsCountedAsTheClientCountsIt(t *testing.T) {
	dataDir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	shell(t, dataDir, `mkdir -p projects/p/deep projects/p/new slots/0 other elsewhere
		for name in top projects/p/deep/a projects/p/new/a slots/0/a other/a elsewhere/a; do head -c 1M /dev/urandom > $name; done
		ln slots/0/a slots/0/hard; ln -s ../../other slots/0/soft; ln -s ../elsewhere projects/q`)
	if got := clientDiskUse(dataDir, filepath.Join(dataDir, "projects/p/new")); got/mib != 5 {
		t.Errorf("got %d bytes, want 5 MiB: top, deep/a, the slot's two names and the linked project", got)
	}
	if slot := filepath.Join(dataDir, "slots/0"); cache.DiskUse(slot)/mib != 1 {
		t.Errorf("the slot takes %d bytes of the disk, want 1 MiB", cache.DiskUse(slot))
	}
}

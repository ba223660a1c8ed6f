package unpack

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"allot/internal/cache"
	"allot/internal/testkit"
)

// TestMain lets a test run a request in a process of its own, as the wrapper does.
func TestMain(m *testing.M) {
	var req Request
	if json.Unmarshal([]byte(os.Getenv("UNPACK_TEST_REQUEST")), &req) != nil {
		os.Exit(m.Run())
	}
	if err := Run(req); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func start(t *testing.T, req Request) *exec.Cmd {
	text, err := json.Marshal(req)
	check(t, err)
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "UNPACK_TEST_REQUEST="+string(text))
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(t, cmd.Start())
	t.Cleanup(func() { kill(cmd) })
	return cmd
}

func kill(cmd *exec.Cmd) {
	if cmd.ProcessState == nil {
		testkit.Process{PID: cmd.Process.Pid}.SignalGroup(syscall.SIGKILL)
		_ = cmd.Wait()
	}
}

// cachedRequest has a set-up command that counts its runs in dir/runs, and
// then waits for as long as dir/gate exists.
func cachedRequest(t *testing.T, dir, payload string) Request {
	setup := `printf x >> "$1/runs"; test ! -e half; mkdir -p half/in; chmod 500 half
		while test -e "$1/gate"; do sleep 0.02; done; printf %s "$2" > prefix`
	req := request(t, dir, pack(t, "tar.gz", script("bin/prepare", "set -e;"+setup), file("data", payload)))
	req.CacheDir, req.Setup = filepath.Join(dir, "cache"), []string{"prepare", dir, "at=" + DirMacro}
	return req
}

func mustBeCached(t *testing.T, req Request, payload string) (dir string, release func()) {
	t.Helper()
	held, notes := Cached(req)
	if held == nil {
		t.Fatalf("not in the cache: %v", notes)
	}
	wantContent(t, filepath.Join(held.Dir, "data"), payload)
	return held.Dir, held.Finish
}

func mustNotBeCached(t *testing.T, req Request) {
	t.Helper()
	if held, _ := Cached(req); held != nil {
		t.Fatalf("found %s", held.Dir)
	}
}

func awaitText(t *testing.T, path, prefix string) {
	t.Helper()
	testkit.WaitFor(t, path+" to hold "+prefix, func() bool {
		text, _ := os.ReadFile(path)
		return strings.HasPrefix(string(text), prefix)
	})
}

func TestCacheIsKeyedByContentAndSetup(t *testing.T) {
	dir := t.TempDir()
	req := cachedRequest(t, dir, "one")
	mustNotBeCached(t, req)
	check(t, Run(req))
	first, _ := mustBeCached(t, req, "one")
	wantContent(t, filepath.Join(first, "prefix"), "at="+first)
	shell(t, first, "test $(stat -c %a half) = 700")
	if added := len(first) - len(req.CacheDir); added > 18 {
		t.Fatalf("%s adds %d bytes to every #! line", first, added)
	}

	shell(t, dir, "cp input download; mv download input")
	mustNotBeCached(t, req)
	check(t, Run(req))
	if again, _ := mustBeCached(t, req, "one"); again != first {
		t.Fatalf("the same content is at %s and %s", first, again)
	}
	wantContent(t, filepath.Join(dir, "runs"), "x")

	req.Setup = append(req.Setup, "--other")
	mustNotBeCached(t, req)
	req = cachedRequest(t, dir, "two")
	mustNotBeCached(t, req)
	check(t, Run(req))
	mustBeCached(t, req, "two")
	wantContent(t, filepath.Join(first, "data"), "one")
}

func TestRewrittenArchiveWithItsOldSizeAndTimeIsNoticed(t *testing.T) {
	dir := t.TempDir()
	for _, payload := range []string{"one", "two"} {
		req := request(t, dir, pack(t, "tar", file("data", payload)))
		req.CacheDir = filepath.Join(dir, "cache")
		check(t, os.Chtimes(req.Archive, packedAt, packedAt))
		check(t, Run(req))
		mustBeCached(t, req, payload)
	}
}

func TestTasksThatStartTogetherBuildOnceAndAllShowProgress(t *testing.T) {
	dir := t.TempDir()
	req := cachedRequest(t, dir, "one")
	shell(t, dir, "touch gate")
	var tasks []*exec.Cmd
	for i := range 3 {
		req.ProgressFile = filepath.Join(dir, fmt.Sprint("progress", i))
		tasks = append(tasks, start(t, req))
	}
	for i := range tasks {
		awaitText(t, filepath.Join(dir, fmt.Sprint("progress", i)), "8")
	}
	mustNotBeCached(t, req)
	shell(t, dir, "rm gate")
	for _, task := range tasks {
		check(t, task.Wait())
	}
	mustBeCached(t, req, "one")
	wantContent(t, filepath.Join(dir, "runs"), "x")
	wantContent(t, req.ProgressFile, "1000000/1000000\n")
}

func TestKilledBuildIsNotWholeAndStartsAgainFromNothing(t *testing.T) {
	dir := t.TempDir()
	req := cachedRequest(t, dir, "one")
	shell(t, dir, "touch gate")
	builder := start(t, req)
	testkit.WaitFor(t, "the set-up command", func() bool {
		found, _ := filepath.Glob(req.CacheDir + "/*/*/half")
		return len(found) > 0
	})
	kill(builder)
	mustNotBeCached(t, req)
	shell(t, dir, "rm gate")
	check(t, Run(req))
	mustBeCached(t, req, "one")
	wantContent(t, filepath.Join(dir, "runs"), "xx")
}

func TestFailedBuildLeavesNothingInTheCache(t *testing.T) {
	dir := t.TempDir()
	for want, spoil := range map[string]func(*Request){
		`"false" failed: exit status 1`: func(req *Request) { req.Setup = []string{"false"} },
		`"prepair" is neither`:          func(req *Request) { req.Setup = []string{"prepair"} },
		"disk preference":               func(req *Request) { req.Disk.DataDir, req.Disk.MinFreeGB = dir, 1e6 },
		"damaged":                       func(req *Request) { check(t, os.Truncate(req.Archive, 200)) },
		"changed while":                 func(req *Request) { req.Setup = []string{"truncate", "-s1", req.Archive} },
		"no such file":                  func(req *Request) { req.Archive += ".gone" },
	} {
		req := cachedRequest(t, dir, "one")
		spoil(&req)
		err := Run(req)
		wantError(t, err, "cannot unpack env: ", want)
		mustNotBeCached(t, req)
		if left, _ := filepath.Glob(req.CacheDir + "/v1/*-*"); len(left) > 0 || errors.Is(err, ErrNoCache) {
			t.Fatalf("%v left %q", err, left)
		}
	}
}

func TestUnusableCacheSaysSo(t *testing.T) {
	dir := t.TempDir()
	req := cachedRequest(t, dir, "one")
	shell(t, dir, "touch cache")
	if err := Run(req); !errors.Is(err, ErrNoCache) {
		t.Fatalf("got %v", err)
	}
	req.CacheDir = ""
	check(t, Run(req))
	wantContent(t, filepath.Join(req.Into, "prefix"), "at="+req.Into)
}

func TestSlotUnpackNeverWritesIntoACachedFolder(t *testing.T) {
	dir := t.TempDir()
	req := cachedRequest(t, dir, "one")
	check(t, Run(req))
	shared, _ := mustBeCached(t, req, "one")
	check(t, os.Symlink(shared, req.Into))

	req = request(t, dir, pack(t, "zip", file("data", "two")))
	inside := req
	inside.Into = filepath.Join(req.Into, "extra")
	wantError(t, Run(inside), "lies in a cached folder")
	check(t, Run(req))
	wantContent(t, filepath.Join(req.Into, "data"), "two")
	wantContent(t, filepath.Join(shared, "data"), "one")
}

func TestSetupLeavesTheUsersOwnReadOnlyFolders(t *testing.T) {
	dir := t.TempDir()
	req := request(t, dir, pack(t, "tar", script("bin/helper", "mkdir -m 500 new")))
	req.Setup = []string{"sh", "-c", "helper"}
	shell(t, dir, "mkdir out; mkdir -m 500 out/mine")
	check(t, Run(req))
	shell(t, req.Into, `test "$(stat -c %a mine new | xargs)" = "500 700"`)
}

func TestHostThatOnlyHitsTheCacheStillEvicts(t *testing.T) {
	dir := t.TempDir()
	req := cachedRequest(t, dir, "old")
	check(t, Run(req))
	old, release := mustBeCached(t, req, "old")
	release()
	req = cachedRequest(t, dir, "new")
	req.MaxCacheAge = 24 * time.Hour
	check(t, Run(req))
	shell(t, dir, "touch -d '2 hours ago' cache/v1/swept")
	entry, release := mustBeCached(t, req, "new")
	release()
	shell(t, dir, "touch -d '2 days ago' "+entry+".whole") // the entry that a task asks for is not too old
	mustBeCached(t, req, "new")

	shell(t, dir, "touch -d '2 days ago' "+old+".whole")
	mustNotBeCached(t, req)
	check(t, Run(req))
	mustBeCached(t, req, "new")
	shell(t, dir, "test ! -e "+old)
	wantContent(t, filepath.Join(dir, "runs"), "xx")
}

// Cached runs in the wrapper's own process, outside the task's limits, so it must leave the hashing to Run.
func TestOnlyRunReadsALargeInputOfSetup(t *testing.T) {
	dir := t.TempDir()
	req, model := cachedRequest(t, dir, "one"), filepath.Join(dir, "model")
	req.Setup, req.Sharing.Inputs = []string{"cp", model, "."}, []cache.Input{{Path: model, Kind: cache.FileInKey}}
	var entries []string
	for range 2 { // the second download has the same content
		_ = os.Remove(model)
		check(t, os.WriteFile(model, make([]byte, 2<<20), 0o644))
		mustNotBeCached(t, req)
		check(t, Run(req))
		entry, release := mustBeCached(t, req, "one")
		entries = append(entries, entry)
		release()
	}
	if entries[0] != entries[1] {
		t.Errorf("the same content has the entries %q", entries)
	}
}

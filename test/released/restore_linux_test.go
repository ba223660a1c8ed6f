package released

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"allot/internal/testkit"
)

// The recorded files hold their folder's path, and hashes of it. To move them to a test's folder, this
// file repeats how the release computes those. It must not call this tree's code, which is under test.

func hash(format string, args ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, format, args...)))
}

func stat(t *testing.T, path string) (info syscall.Stat_t) {
	testkit.Check(t, syscall.Stat(path, &info))
	return info
}

func cacheDir(data string) string    { return data + "/projects/example.test/allot_cache/v1" }
func archivePath(data string) string { return data + "/projects/example.test/env_1.tar" }

// releasedCacheKey names the cache's entry for the job's archive.
func releasedCacheKey(data, archive string) string {
	recipe := []string{"sh", "-c", "echo once >> setup.log", "SETTING=part of the cache's key"}
	return hash("%q %q %q", cacheDir(data), hash("%s", archive), recipe)
}

// releasedMemoName names the file that remembers the archive's digest.
func releasedMemoName(data string) string { return hash("%s", archivePath(data))[:32] }

// releasedIdentity tells that a file is still the one whose digest is remembered.
func releasedIdentity(t *testing.T, path string) string {
	info := stat(t, path)
	return fmt.Sprint(info.Dev, info.Ino, info.Size, info.Mtim.Nano(), info.Ctim.Nano())
}

// releasedMark names the processes of a slot's task.
func releasedMark(t *testing.T, slot string) string {
	info := stat(t, slot)
	return hash("%d %d%s", info.Dev, info.Ino, slot)[:12]
}

func readJSON[T any](t *testing.T, path string) (value T) {
	t.Helper()
	testkit.Check(t, json.Unmarshal([]byte(readFile(t, path)), &value))
	return value
}

// restoreTask returns a slot as the release left it at the quit.
func restoreTask(t *testing.T) (*testkit.Slot, clientMemory) {
	s, client := newSlot(t), readJSON[clientMemory](t, clientFile)
	from, to := client.DataDir, dataDir(s)
	archive := s.Read(archivePath(to))
	oldKey, newKey := releasedCacheKey(from, archive), releasedCacheKey(to, archive)

	// These two reads fail unless the formulas above give the names that the release chose.
	readFile(t, cacheDir(afterQuit)+"/"+oldKey[:12]+"-0.whole")
	memo := readJSON[struct{ Identity string }](t, cacheDir(afterQuit)+"/seen/"+releasedMemoName(from))

	move := strings.NewReplacer(
		from, to,
		oldKey, newKey,
		oldKey[:12], newKey[:12],
		releasedMemoName(from), releasedMemoName(to),
		memo.Identity, releasedIdentity(t, archivePath(to)),
	)
	for name, text := range readFiles(t, afterQuit) {
		s.Write(filepath.Join(to, move.Replace(name)), move.Replace(text))
	}
	testkit.Check(t, os.Symlink(cacheDir(to)+"/"+newKey[:12]+"-0", s.Path("env")))
	s.Init.CPUTime = client.CheckpointCPU
	return s, client
}

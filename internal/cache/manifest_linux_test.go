package cache

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"allot/internal/testkit"
)

// randomTree fills dir, and returns its folders and its files.
func randomTree(t *testing.T, random *rand.Rand, dir string) (folders, files []string) {
	folders = []string{dir}
	for i := range 2 + random.IntN(30) {
		path := filepath.Join(folders[random.IntN(len(folders))], fmt.Sprint(random.IntN(100), " \xff\n", i))
		if i > 0 && random.IntN(3) == 0 {
			testkit.Check(t, os.Mkdir(path, 0o755))
			folders = append(folders, path)
		} else {
			testkit.Check(t, os.WriteFile(path, []byte("old"), 0o644))
			files = append(files, path)
		}
	}
	return folders, files
}

// The change follows the build at once, so that it would fall in the same tick of the file system's clock.
func TestAnyChangeToARandomTreeIsFound(t *testing.T) {
	changes := []func(folder, file string) error{
		func(_, file string) error { return os.Remove(file) },
		func(_, file string) error { return os.Chmod(file, 0o600) },
		func(folder, _ string) error { return os.Chmod(folder, 0o700) },
		func(folder, _ string) error { return os.Symlink("nothing", folder+"/new") },
		func(folder, file string) error { return os.Rename(file, folder+"/moved") },
		func(_, file string) error {
			info, err := os.Stat(file)
			testkit.Check(t, err)
			testkit.Check(t, os.WriteFile(file, []byte("new"), 0o644))
			return os.Chtimes(file, info.ModTime(), info.ModTime())
		},
	}
	for seed := range 5 * len(changes) {
		random, e := rand.New(rand.NewPCG(uint64(seed), 0)), entry(t.TempDir())
		folders, files := randomTree(t, random, string(e))
		m, err := scan(string(e))
		testkit.Check(t, err)
		testkit.Check(t, m.save(e.manifestFile()))
		if change := e.compare().describe(); change != "" {
			t.Fatalf("seed %d: before any change, %s", seed, change)
		}
		testkit.Check(t, changes[seed%len(changes)](folders[random.IntN(len(folders))], files[random.IntN(len(files))]))
		if e.compare().describe() == "" {
			t.Errorf("seed %d: the change went unnoticed", seed)
		}
	}
}

func TestOnlyAWholeManifestIsRead(t *testing.T) {
	dir := t.TempDir()
	randomTree(t, rand.New(rand.NewPCG(1, 0)), dir)
	m, err := scan(dir)
	testkit.Check(t, err)
	data := m.encode()
	if read, err := decodeManifest(data); err != nil || !slices.Equal(read, m) {
		t.Fatalf("read %v (%v), want %v", read, err, m)
	}
	for at := range data {
		flipped := slices.Clone(data)
		flipped[at] ^= 1
		for _, damaged := range [][]byte{data[:at], flipped} {
			if _, err := decodeManifest(damaged); err == nil {
				t.Fatalf("damage at byte %d went unnoticed", at)
			}
		}
	}
}

func TestEntryWithADamagedManifestIsBuiltAgain(t *testing.T) {
	c := create(t, t.TempDir(), Limits{})
	held := obtain(t, c, "a")
	held.Release()
	testkit.Check(t, os.Truncate(entry(held.Dir).manifestFile(), 20))
	if c.Find(want(c, "a")) != nil {
		t.Fatal("found an entry that cannot be checked")
	}
	obtain(t, c, "a").Release()
	if c.Find(want(c, "a")) == nil {
		t.Fatal("the new entry is not found")
	}
}

func TestRenewedBytecodeIsNoChangeToAnEntryOfTheFirstRelease(t *testing.T) {
	e := entry(t.TempDir())
	source, pyc := filepath.Join(string(e), "m.py"), filepath.Join(string(e), bytecodeFolder, "m.cpython-312.pyc")
	testkit.Check(t, os.Mkdir(filepath.Dir(pyc), 0o755))
	testkit.Check(t, os.WriteFile(source, []byte("x"), 0o644))
	testkit.Check(t, os.Chtimes(source, time.Time{}, time.Unix(7, 0)))
	built, err := scan(string(e))
	testkit.Check(t, err)
	testkit.Check(t, built.save(e.manifestFile())) // waits for the clock
	for content, want := range map[string]string{
		"\xcb\r\r\n\x00\x00\x00\x00\x07\x00\x00\x00\x01\x00\x00\x00code": "",
		"something else that is long enough":                             "__pycache__/m.cpython-312.pyc",
	} {
		testkit.Check(t, os.WriteFile(pyc, []byte(content), 0o644))
		now, err := scan(string(e))
		testkit.Check(t, err)
		if got := now.firstChangedAfter(built.lastChange(), e, "."); got != want {
			t.Errorf("with %q, the change is %q", content, got)
		}
	}
}

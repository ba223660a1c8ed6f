package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// CondaPython returns the Python of an environment that "scripts/test --all" installs, in a place where
// an unprivileged user can reach it.
func CondaPython(t testing.TB, environment string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	Check(t, err)
	installed, reachable := filepath.Join(cache, "allot", environment), TempDir(t)
	_, err = os.Stat(installed + ".recipe")
	Need(t, err == nil, "run scripts/test --all, with micromamba on PATH, to install the environment "+environment)
	const linkOrCopy = `cp -al "$0/bin" "$0/lib" "$1" 2>/dev/null || cp -a "$0/bin" "$0/lib" "$1"`
	if output, err := exec.Command("sh", "-c", linkOrCopy, installed, reachable).CombinedOutput(); err != nil {
		t.Fatalf("cannot copy %s: %v\n%s", installed, err, output)
	}
	return filepath.Join(reachable, "bin", "python")
}

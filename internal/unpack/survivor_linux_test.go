package unpack

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"allot/internal/cache"
	"allot/internal/testkit"
)

// The first set-up command leaves a child that writes to its folder once the second has begun.
func TestSetupThatOutlivesItsBuilderCannotSpoilTheNextEntry(t *testing.T) {
	const script = `
		if mkdir "$0/first"; then
			(until test -e "$0/second"; do sleep 0.02; done; mkdir -p "$1"; echo spoilt > "$1/data"; touch "$0/written") >/dev/null 2>&1 &
			printf x > "$0/begun"; test ! -e "$0/fail" || exit 1; wait
		else
			touch "$0/second"; until test -e "$0/written"; do sleep 0.02; done
		fi 2>/dev/null`
	for _, fate := range []string{"killed", "killed and swept", "failed"} {
		t.Run(fate, func(t *testing.T) {
			dir := t.TempDir()
			req := cachedRequest(t, dir, "one")
			req.Setup = []string{"sh", "-c", script, dir, DirMacro}
			if fate == "failed" {
				check(t, os.WriteFile(filepath.Join(dir, "fail"), nil, 0o644))
			}
			builder := start(t, req)
			awaitText(t, filepath.Join(dir, "begun"), "x")
			if fate != "failed" {
				check(t, testkit.SignalChild(builder.Process, syscall.SIGKILL))
			}
			_ = builder.Wait()
			t.Cleanup(func() { _ = os.WriteFile(filepath.Join(dir, "second"), nil, 0o644) }) // so that the child ends
			if fate == "killed and swept" {
				store, err := cache.Open(req.CacheDir, cache.Limits{})
				check(t, err)
				store.Sweep()
			}
			check(t, Run(req))
			mustBeCached(t, req, "one")
		})
	}
}

func TestSetupMayLeaveAChildThatKeepsItsOutputOpen(t *testing.T) {
	dir := t.TempDir()
	req := cachedRequest(t, dir, "one")
	shell(t, dir, "touch gate")
	req.Setup = []string{"sh", "-c", `while test -e "$0/gate"; do sleep 0.05; done &`, dir}
	check(t, Run(req))
	mustBeCached(t, req, "one")
}

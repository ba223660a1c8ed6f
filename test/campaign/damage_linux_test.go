package campaign

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/testkit"
)

// harm does what can happen to a task while it does not run. It notes only harm to what the task still needs.
func (r *trial) harm(k kind) {
	switch k {
	case regrantStopped:
		r.changeGrant()
		r.note(k)
	case damagedArchive, damagedImage:
		name := map[kind]string{damagedArchive: archiveName, damagedImage: imageName}[k]
		r.damageFile(filepath.Join(r.ProjectDir, name), oneOf(r.random, "changed", "truncated"))
		r.note(k)
	case damagedCheckpoint:
		// The solver has not finished if it has not written its result, which it cannot do before its last point.
		if files := r.checkpoints(); len(files) > 0 && r.gate.at <= r.job.lastSolverPoint() {
			testkit.Check(r.t, os.Truncate(slices.MaxFunc(files, r.byRound), 1)) // the task needs no older one
			r.note(k)
		}
	case damagedCache:
		r.damageCache()
	}
}

func (r *trial) changeGrant() {
	for old := r.Init.NCPUs; r.Init.NCPUs == old; {
		r.Init.NCPUs = oneOf(r.random, grants...)
	}
}

// byRound orders checkpoints by the round that each begins with.
func (r *trial) byRound(a, b string) int {
	round := func(file string) (n int) {
		_, _ = fmt.Sscan(r.Read(file), &n)
		return n
	}
	return round(a) - round(b)
}

func (r *trial) checkpoints() []string {
	files, _ := filepath.Glob(r.Path("state_*.cpt"))
	return files
}

// damageCache harms one whole entry. Every step reads the entry's file "data", and needs it to the end.
func (r *trial) damageCache() {
	stamps, _ := filepath.Glob(filepath.Join(r.ProjectDir, "allot_cache/v1/*.whole"))
	if len(stamps) == 0 || r.cacheDamaged {
		return
	}
	entry := strings.TrimSuffix(oneOf(r.random, stamps...), ".whole")
	if r.Read(entry+".whole") == "" { // a kill came as it was written, so the entry is of no use already
		return
	}
	r.cacheDamaged = true // a second blow might hit an entry that the first has put out of use
	what, data := "archive", entry+"/data"
	if r.Exists(entry + "/rootfs") {
		what, data = "image", entry+"/rootfs/data"
	}
	parts := []string{"manifest", "stamp", "folder"}
	// A task keeps the changes to an entry that its own steps can write to, as docs/cache.md says.
	if r.run == nil || what == "image" || r.job.sandbox && r.sandboxHolds() {
		parts = append(parts, "file", "file", "file")
	}
	part, how := oneOf(r.random, parts...), oneOf(r.random, "changed", "truncated", "deleted")
	if part == "folder" {
		how = "deleted"
	}
	r.damageFile(map[string]string{"manifest": entry + ".files", "stamp": entry + ".whole", "folder": entry, "file": data}[part], how)
	r.t.Logf("the %s of the cached %s was %s", part, what, how)
	r.note(damagedCache + kind(": "+what+", "+part))
}

// sandboxHolds is false on a host where a sandboxed step could still write to the cache.
func (r *trial) sandboxHolds() bool { return strings.Contains(r.Stderr(), "sandbox: files enforced") }

func (r *trial) damageFile(path, how string) {
	if how == "deleted" {
		testkit.Check(r.t, os.RemoveAll(path))
		return
	}
	info, err := os.Stat(path)
	testkit.Check(r.t, err)
	// The middle half of an archive holds its content, and no padding or date that nothing depends on.
	data := []byte(r.Read(path))
	at := len(data)/4 + r.random.IntN(len(data)/2)
	if data[at] ^= 1 << r.random.IntN(8); how == "truncated" {
		data = data[:at]
	}
	testkit.Check(r.t, os.Chmod(path, 0o600))
	testkit.Check(r.t, os.WriteFile(path, data, 0))
	testkit.Check(r.t, os.Chmod(path, info.Mode()))
	testkit.Check(r.t, os.Chtimes(path, info.ModTime(), info.ModTime()))
}

package doctor

import (
	"errors"
	"os"

	"allot/internal/proc"
	"allot/internal/sandbox"
)

// checkIsolation builds a sandbox and mounts an empty image, as a task would.
func (r *Report) checkIsolation() {
	dir, err := os.MkdirTemp("", "allot_")
	if err != nil {
		r.add("sandbox", Note, "set TMPDIR to a folder that this user can write to", "cannot try it: %v", err)
		return
	}
	defer os.RemoveAll(dir)
	box := sandbox.New(false)
	defer proc.AwaitStoppedHelpers()
	defer box.Close()
	box.Order(sandbox.Policy{Restricts: true, Slot: dir, Scratch: dir, Write: []string{dir}})
	if err := box.Open(); err != nil {
		r.add("sandbox", Problem, "report this to Allot's maintainers", "%v", err)
		return
	}
	support := box.Support()
	if errors.Is(support.NoNamespaces, sandbox.ErrNotLinux) {
		r.add("sandbox", Note, support.Gaps()[0].Remedy, "%s", support.Gaps()[0].What)
		r.add("images", Note, support.Gaps()[0].Remedy, "Windows cannot run a step in an image")
		return
	}
	if support.NoNamespaces == nil || support.NoLandlock == nil {
		r.add("sandbox", OK, "", "%s", support.Summary())
	}
	for _, gap := range support.Gaps() {
		r.add("sandbox", Note, gap.Remedy, "%s", gap.What)
	}
	if err := support.NoNamespaces; err != nil {
		r.add("images", Note, sandbox.NamespaceRemedy, "a task with an image must wait here, as that needs user namespaces and Linux 5.12: %v", err)
	} else if err := box.TryOverlay(); err != nil {
		r.add("images", Note, sandbox.OverlayRemedy, "a task with an image must wait here: %v", err)
	} else {
		r.add("images", OK, "", "steps can run in container images")
	}
}

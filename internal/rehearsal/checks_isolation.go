package rehearsal

import (
	"strings"

	"allot/internal/filewatch"
	"allot/internal/job"
	"allot/internal/report"
	"allot/internal/sandbox"
)

func (o Options) isSandboxed() bool { return o.Sandbox || o.Shipment.Job.Sandbox != nil }
func (o Options) hasImages() bool   { return o.Shipment.Job.HasImages() }

func checkSandbox(r *record) (f findings) {
	held := r.sandbox
	if held == nil {
		return oneFinding(Unchecked, "the task failed before it had a sandbox")
	}
	f = r.denials()
	if keys := r.job.Sandbox; keys != nil && len(keys.Read)+len(keys.Write) > 0 && len(r.files.hidden)+len(r.files.refused) > 0 && r.outcome == failed {
		f.add(Warning, "a rehearsal opens a folder of `read` or `write` only if volunteers have it; say so with --host-has")
	}
	for _, message := range r.closedEntries {
		f.add(Warning, "%s", message)
	}
	status, caveat := Pass, ""
	switch {
	case held.Files != report.Enforced || held.Network == report.Open:
		status, caveat = Unchecked, "; a host that enforces more may deny the task something, and 'allot doctor' says what this one lacks"
	case r.outcome == failed && len(f) == 0:
		status, caveat = Unchecked, ". The task was not seen to be denied a file before it failed, but "+sandbox.DenialHint(r.errors)
	case r.unwatched != nil:
		status, caveat = Unchecked, "; what it denied was not watched"
	}
	files := strings.Replace(held.Files, report.Partly, "partly enforced", 1)
	f.add(status, "on this host: files %s, network %s, signals %s%s", files, held.Network, held.Signals, caveat)
	return f
}

// denials leaves out what a program has only looked for, and the system's own files, unless the task has failed.
// The C library alone tries several of those.
func (r *record) denials() (f findings) {
	var read, written []string
	for path, kind := range r.files.denied {
		if kind == filewatch.Write {
			written = append(written, path)
		} else if r.outcome == failed || kind != filewatch.Look && systemPlaces().of(path) != inSystem {
			read = append(read, path)
		}
	}
	where := "[sandbox]"
	if r.job.Format == job.XML {
		where = "the [sandbox] of a job.toml, which 'allot convert' makes"
	}
	if len(read) > 0 {
		f.add(r.failureOrWarning(), "the sandbox kept the task from reading %s; ship that, or if volunteers have it, add it to `read` in %s", firstFew(read), where)
	}
	if len(written) > 0 {
		f.add(r.failureOrWarning(), "the sandbox kept the task from writing %s; have it write in the slot, or add that folder to `write` in %s", firstFew(written), where)
	}
	return f
}

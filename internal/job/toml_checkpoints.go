package job

import (
	"path"
	"slices"
	"strings"

	"allot/internal/lazy"
)

var fileMacro = lazy.Regexp(`\$\{file:([^}]*)\}`)

// covers reports whether an entry of checkpoint_file stands for a name. Macros are compared as they are written.
func covers(entry, name Text) bool {
	plain := func(text Text) string {
		return path.Clean(strings.ReplaceAll(fileMacro().ReplaceAllString(string(text), "$1"), `\`, "/"))
	}
	matched, _ := path.Match(strings.NewReplacer("?", `\?`, "[", `\[`).Replace(plain(entry)), plain(name))
	return name != "" && matched
}

// checkOwnCheckpoints makes sure that a step's checkpoints are files which it has saved. Otherwise its
// first start would resume from another file, and a fresh start would rename that.
func (r *reader) checkOwnCheckpoints(s *Step, tables layers) {
	v, entries := tables.get("checkpoint_file"), s.CheckpointFiles()
	others := []Text{"job.toml", s.ProgressLog, s.Streams.Stdin, s.Streams.Stdout, s.Streams.Stderr}
	for _, u := range r.job.Unpacks {
		others = append(others, u.Archive)
	}
	for _, entry := range entries {
		if !hasWildcard(entry) {
			continue
		}
		if i := slices.IndexFunc(others, func(name Text) bool { return covers(entry, name) }); i >= 0 {
			v.Fail("%.60q also matches %.60q, which is no checkpoint; make the pattern narrower", entry, others[i])
		}
		for _, word := range s.Command {
			if name := Text(fileMacro().FindString(string(word))); covers(entry, name) {
				v.Warn("%.60q also matches %.60s; if that is an input, make the pattern narrower, or the step will take it for a checkpoint", entry, name)
			}
		}
	}
	if len(s.ResumeCommand) == 0 {
		return
	}
	for index, earlier := range r.job.Steps {
		for _, name := range earlier.CheckpointFiles() {
			if r.file.Err() == nil && slices.ContainsFunc(entries, func(entry Text) bool { return entry == name || overlap(entry, name) }) {
				v.Fail("%.60q is a checkpoint of %s too, so this step would begin with its resume_command; give each step's checkpoints other names",
					name, r.job.StepLabel(index))
			}
		}
	}
}

// overlap compares only what is before the first * and after the last. That is quick, and a job may have a thousand steps.
func overlap(a, b Text) bool {
	mayCover := func(entry, name Text) bool {
		start, _, isPattern := strings.Cut(string(entry), "*")
		return isPattern && strings.HasPrefix(string(name), start) && strings.HasSuffix(string(name), string(entry[strings.LastIndexByte(string(entry), '*')+1:]))
	}
	return mayCover(a, b) || mayCover(b, a)
}

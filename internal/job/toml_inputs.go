package job

import (
	"path"
	"slices"
	"strings"

	"allot/internal/tomlfile"
)

// inputs reads the pattern for a queue's files.
func (r *reader) inputs(v tomlfile.Value) Text {
	if _, isList := v.Raw().([]any); isList {
		v.Fail(`inputs is one pattern, and not a list; write it like "ligands/*.pdbqt", or give each pattern a step`)
	}
	text := r.path(slotScope)(v)
	none := func(string) string { return "" }
	pattern := text.ExpandPattern(&Values{Params: r.job.Params, File: none, Dir: none}, none)
	_, malformed := path.Match(strings.ReplaceAll(pattern, `\`, "/"), "")
	switch {
	case text.DependsOnGrant():
		v.Fail("inputs must name the same files on every host and under every grant; use a parameter in place of its macro")
	case strings.Contains(pattern, "**"):
		v.Fail(`inputs does not search folders to any depth with **; write a * for each level, as in "ligands/*/*.pdbqt"`)
	case malformed != nil:
		v.Fail(`inputs = %.80q has a [ that opens no list of characters such as [0-9]; write [[] for a plain one`, pattern)
	}
	return text
}

// checkQueueKeys refuses inputs and max_failed where they cannot work.
func checkQueueKeys(w *Workers, tables layers, queue bool) {
	switch {
	case len(w.Command) == 0:
		tables.refuse("is for a queue; add the command for each unit to [step.workers], and give the step none of its own", "inputs", "max_failed")
	case !queue:
		tables.refuse("is for a queue, and this step has a command of its own; remove the key, or the step's command", "inputs", "max_failed")
	}
	if w.Inputs == "" {
		return
	}
	tables.refuse("and inputs both say what the queue's units are; remove units", "units")
	if w.Even {
		tables.refuse("needs the number of units, and inputs are counted only when the step starts; remove even", "even")
	}
	if !w.Persistent && !slices.ContainsFunc(w.UnitTexts(), func(text Text) bool { return text.Uses("input", "input_name") }) {
		tables.get("inputs").Warn("the command is not given its file, unless it reads ALLOT_INPUT; add ${input} to it")
	}
}

// UnitTexts lists what may differ between a queue's units: its command's words, its streams and its variables.
func (w *Workers) UnitTexts() []Text {
	texts := append(slices.Clone(w.Command), w.Streams.Stdin, w.Streams.Stdout, w.Streams.Stderr)
	for _, variable := range w.Env {
		texts = append(texts, variable.Value)
	}
	return texts
}

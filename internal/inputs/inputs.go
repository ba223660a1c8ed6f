// Package inputs lists the files that are a queue's units, and refuses a list whose results would overwrite something.
package inputs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"allot/internal/boinc"
	"allot/internal/job"
	"allot/internal/slotnames"
	"allot/internal/terms"
	"allot/internal/wildcard"
)

// Source is where one step's inputs are. The task's folder must be the current one.
type Source struct {
	wildcard.Pattern
	JobFile string
	Workers *job.Workers
	Values  *job.Values    // of the step
	Task    slotnames.Task // the names that the task has in its slot
}

// NameOf returns what ${input_name} stands for.
func NameOf(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// NoMatchError says that the pattern matches no file.
type NoMatchError struct{ error }

// List returns the inputs' names, which Path turns into paths.
func (s Source) List() ([]string, error) {
	rule := slotnames.New(s.Task)
	inSlot := rule.Follow(s.Folder) == rule.Follow(".")
	names, err := s.Names()
	if errors.Is(err, wildcard.ErrTooMany) {
		return nil, s.Errorf("cannot be listed: %v; narrow the pattern, or divide the files among several tasks", err)
	} else if err != nil {
		return nil, s.Errorf("cannot be listed: %v; make that folder readable, or leave it out of the pattern", err)
	}
	folders := 0
	names = slices.DeleteFunc(names, func(name string) bool {
		if info, err := os.Stat(s.Path(name)); err == nil && info.IsDir() {
			folders++
			return true
		}
		return inSlot && !mayBeInput(rule, name)
	})
	switch {
	case len(names) == 0:
		return nil, NoMatchError{s.Errorf("matches no file%s", s.whyNoMatch(folders))}
	case len(names) > job.MaxInputs:
		return nil, s.Errorf("matches %d files, and the limit is %d; divide them among several tasks", len(names), job.MaxInputs)
	}
	for _, check := range []func([]string, *slotnames.Rule) error{s.checkLines, s.checkNamesDiffer, s.checkStreams} {
		if err := check(names, rule); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// mayBeInput keeps a pattern such as "*.xml" from the task's own files. init_data.xml holds the account key.
func mayBeInput(rule *slotnames.Rule, name string) bool {
	switch rule.Owner(name) {
	case slotnames.Nobody, slotnames.CacheLink:
		return !rule.HasPrefix(name)
	case slotnames.Stream, slotnames.Output: // an earlier step may have written it, or it is the client's link to no file yet
		_, err := os.Stat(boinc.Resolve(name))
		return err == nil
	}
	return false
}

// Errorf returns an error that begins with the job's line and the pattern.
func (s Source) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: inputs = %.200q %s", s.JobFile, s.Workers.InputsLine, s.Workers.Inputs.Expand(s.Values), fmt.Sprintf(format, args...))
}

func (s Source) whyNoMatch(folders int) string {
	entries, err := os.ReadDir(s.Folder)
	switch deeper, _ := s.Deeper().Names(); {
	case len(deeper) > 0 && folders == 0:
		return fmt.Sprintf(", but %.200q is one folder further down; add that folder to the pattern", s.Path(deeper[0]))
	case folders > 0:
		return ", only folders; add /* to it, with the files' ending"
	case os.IsNotExist(err):
		return fmt.Sprintf(", as there is no folder %.200q; correct the pattern, or add an [[unpack]] that makes it", s.Folder)
	case err != nil:
		return fmt.Sprintf(": %v; correct the pattern", err)
	case len(entries) == 0:
		return ", as its folder is empty; put the files there"
	}
	return fmt.Sprintf("; compare it, and its letter case, with the names in that folder, such as %.200q", entries[len(entries)-1].Name())
}

func (s Source) checkLines(names []string, _ *slotnames.Rule) error {
	if !s.Workers.Persistent {
		return nil
	}
	if i := slices.IndexFunc(names, func(name string) bool { return strings.ContainsAny(s.Path(name), "\r\n") }); i >= 0 {
		return s.Errorf("matches %.200q, and a persistent worker cannot be given a name with a line break; rename the file", s.Path(names[i]))
	}
	return nil
}

// checkNamesDiffer looks at arguments and variables too, since a program is often told its output file there.
func (s Source) checkNamesDiffer(names []string, _ *slotnames.Rule) error {
	writing := *s.Workers
	writing.Streams.Stdin = ""
	for _, stream := range []*job.Text{&writing.Streams.Stdout, &writing.Streams.Stderr} {
		if stream.Uses("input") { // a word of the command may be a whole script, so there ${input} proves nothing
			*stream = ""
		}
	}
	texts := writing.UnitTexts()
	shared := slices.IndexFunc(texts, func(text job.Text) bool { return text.Uses("input_name") && !text.Uses("unit") })
	if shared < 0 {
		return nil
	}
	first := make(map[string]string, len(names))
	for _, name := range names {
		key := sameFile(NameOf(name))
		if other, taken := first[key]; taken {
			return s.Errorf("matches %.200q and %.200q, which have one ${input_name} and would share the output %.200q; rename one, or add ${unit} to that name",
				s.Path(other), s.Path(name), texts[shared])
		}
		first[key] = name
	}
	return nil
}

var neverWritten = []slotnames.Owner{slotnames.Allot, slotnames.Client, slotnames.JobFile, slotnames.Archive, slotnames.CacheLink}

// checkStreams refuses an output that would spoil an input or one of the task's own files.
func (s Source) checkStreams(names []string, rule *slotnames.Rule) error {
	outputs := slices.DeleteFunc([]job.Text{s.Workers.Streams.Stdout, s.Workers.Streams.Stderr}, func(text job.Text) bool { return text == "" })
	if len(outputs) == 0 {
		return nil
	}
	slot := terms.Folders{Slot: s.Values.Slot}
	key := func(path string) string { return sameFile(filepath.Clean(slot.Absolute(path))) }
	isInput := make(map[string]bool, len(names))
	for _, name := range names {
		isInput[key(s.Path(name))] = true
	}
	values := *s.Values
	for unit, name := range names {
		values.Unit, values.Input, values.InputName = unit, s.Path(name), NameOf(name)
		for _, text := range outputs {
			output, what := text.Expand(&values), ""
			if isInput[key(output)] {
				what = "one of the inputs"
			} else if text.Uses("input", "input_name") && slices.Contains(neverWritten, rule.Owner(output)) {
				what = rule.Owner(output).String()
			}
			if what != "" {
				return s.Errorf(`matches %.200q, whose output %.200q would change %s; send the outputs to a folder of their own, as in "out/${input_name}.txt"`,
					values.Input, output, what)
			}
		}
	}
	return nil
}

// sameFile returns one text for all the spellings of a name.
func sameFile(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToLower(name)
	}
	return name
}

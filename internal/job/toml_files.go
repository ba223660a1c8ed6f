package job

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"allot/internal/lazy"
	"allot/internal/tomlfile"
)

// readFiles reads which files travel between the project and the task.
func (r *reader) readFiles(top tomlfile.Table) {
	j := r.job
	for _, item := range top.Get("files").List(maxEntries) {
		pattern := r.name(item)
		warnOfText(item, pattern)
		if err := CheckFilePattern(pattern); err != nil {
			item.Fail("files: %v", err)
		}
		j.Files = append(j.Files, FilePattern{Line: item.Line, Pattern: pattern})
	}
	for _, t := range top.Get("input").Tables(inputSection, maxTaskFiles) {
		v := t.Require("name", `"start.pt"`)
		input := Input{Line: t.Line, Name: r.logicalName(v)}
		if i := slices.IndexFunc(j.Inputs, func(other Input) bool { return strings.EqualFold(other.Name, input.Name) }); i >= 0 {
			v.Fail("the input %.60q is declared on line %d too; keep one", input.Name, j.Inputs[i].Line)
		}
		j.Inputs = append(j.Inputs, input)
	}
	for _, t := range top.Get("output").Tables(outputSection, maxTaskFiles) {
		v := t.Require("name", `"model.pt"`)
		output := Output{Line: t.Line, Name: r.logicalName(v)}
		if i := slices.IndexFunc(j.Outputs, func(other Output) bool { return strings.EqualFold(other.Name, output.Name) }); i >= 0 {
			v.Fail("the output %.60q is declared on line %d too; keep one", output.Name, j.Outputs[i].Line)
		}
		assign(&output.Optional, t.Get("optional"), r.flag)
		if assign(&output.MaxSize, t.Get("max_size"), r.size); output.MaxSize == 0 && t.Get("max_size").Exists() {
			t.Get("max_size").Fail(`max_size is 0; give a size such as "500MB"`)
		}
		j.Outputs = append(j.Outputs, output)
	}
}

func (r *reader) logicalName(v tomlfile.Value) string {
	name := CleanName(r.name(v))
	if err := checkTaskFile(name); err != nil {
		v.Fail("%v", err)
	}
	return name
}

func checkTaskFile(name string) error {
	if strings.Contains(name, "*") {
		return fmt.Errorf("%.60q is a pattern, and BOINC needs each file's own name; send many files as one archive, with [[unpack]] or [zip_output]", name)
	}
	return CheckLogicalName(name)
}

// CleanName returns the one spelling of a path in the slot, so that "./a" and `data\a` can be compared with other names.
func CleanName(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }

// CheckFilePattern refuses an entry of "files" that could never match as it was meant.
func CheckFilePattern(pattern string) error {
	if strings.Contains(pattern, "**") {
		return fmt.Errorf("%.60q has **, which is not supported; name the folder, which stands for all that is in it", pattern)
	}
	if _, err := path.Match(CleanName(pattern), ""); err != nil {
		return fmt.Errorf("%.60q has a [ that opens no list of characters such as [0-9]; write [[] for a plain one", pattern)
	}
	return nil
}

// The server pastes a logical name into SQL and XML as it is. The client trims it, and refuses ".." and "%".
var uncarriedName = lazy.Regexp(`[<'%\\\x00-\x1f\x7f]|\.\.|&(#|lt;|gt;|amp;|quot;|apos;)|^ | $`)

const maxLogicalNameBytes = 255

// CheckLogicalName refuses a name that BOINC cannot give to a file in the slot. The name must be clean.
func CheckLogicalName(name string) error {
	switch bad := uncarriedName().FindString(name); {
	case name == ".":
		return errors.New("the name is that of the slot itself; name a file")
	case path.IsAbs(name) || inside(name, "..") || len(name) > 1 && name[1] == ':':
		return fmt.Errorf("%.60q lies outside the slot; give a name inside it", name)
	case bad != "":
		return fmt.Errorf("BOINC cannot carry a file named %.60q, because of the %q in it; choose another name", name, bad)
	case len(name) > maxLogicalNameBytes:
		return fmt.Errorf("the name %.60q has %d bytes, and BOINC's limit is %d; shorten it", name, len(name), maxLogicalNameBytes)
	}
	return nil
}

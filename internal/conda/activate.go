// Package conda does for a packed conda environment what "conda activate" would, and notices one that
// would work only on the computer that packed it.
package conda

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/proc"
	"allot/internal/taskfiles"
	"allot/internal/textfile"
	"allot/internal/unpack"
	"allot/internal/wildcard"
)

// Changes is what activating an environment does to a program's variables.
type Changes struct {
	Set   map[string]string
	Unset []string
	// These folders go before and after those of PATH.
	PathFirst, PathLast []string
	// Cleared is what it does for a step with clear_env. It is nil if the job has none.
	Cleared *Changes
}

// Request asks for the Changes of one environment.
type Request struct {
	Name   string // for messages
	Prefix string // the environment's folder, absolute
	Result string // the file that gets the Changes, absolute
	// Cleared lists the variables that a step with clear_env inherits, if there is such a step.
	Cleared []string
}

// Activate works out the changes to this process's variables. It runs the environment's own scripts, so it
// is meant for a process inside the task's confinement.
func Activate(req Request) error {
	changes, err := req.changesTo(os.Environ())
	if err == nil && len(req.Cleared) > 0 { // a script may add to a variable of the host, or set one only if the host has not
		changes.Cleared, err = req.changesTo(req.Cleared)
	}
	if err == nil {
		var data bytes.Buffer
		_ = gob.NewEncoder(&data).Encode(changes) // JSON would spoil a path that is not UTF-8
		err = os.WriteFile(req.Result, data.Bytes(), 0o666)
	}
	if err != nil {
		return fmt.Errorf("cannot activate %s: %w", req.Name, err)
	}
	return nil
}

func (req Request) changesTo(inherited []string) (*Changes, error) {
	before := parseVariables(inherited)
	after, err := declaredVariables(req.Prefix, before)
	if scripts := filesIn(req.Prefix, "activate.d", scriptEnding); err == nil && len(scripts) > 0 {
		after, err = runScripts(scripts, after, req.Result)
	}
	return new(compare(req.Prefix, before, after)), err
}

// TakeChanges reads and deletes the result of Activate.
func (req Request) TakeChanges() (changes Changes, err error) {
	data, err := taskfiles.ReadFile(req.Result)
	if _ = os.Remove(req.Result); err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&changes)
	}
	if err != nil {
		return changes, fmt.Errorf("cannot activate %s: %w", req.Name, err)
	}
	return changes, nil
}

func parseVariables(entries []string) map[string]string {
	variables := map[string]string{}
	for _, entry := range entries {
		if name, value, isVariable := strings.Cut(entry, "="); isVariable && name != "" {
			variables[proc.VariableKey(name)] = value
		}
	}
	return variables
}

func listVariables(variables map[string]string) (entries []string) {
	for name, value := range variables {
		entries = append(entries, name+"="+value)
	}
	return entries
}

// filesIn lists a folder of etc/conda by name, which is the order in which conda takes its files.
func filesIn(prefix, folder, ending string) (paths []string) {
	pattern := wildcard.Ending(filepath.Join(prefix, "etc", "conda", folder), ending)
	names, _ := pattern.Names() // unpacking leaves every folder readable
	for _, name := range names {
		paths = append(paths, pattern.Path(name))
	}
	return paths
}

// declaredVariables adds what conda sets before it runs any script: its own variables, those of the
// packages, and those of "conda env config vars".
func declaredVariables(prefix string, inherited map[string]string) (map[string]string, error) {
	variables := maps.Clone(inherited)
	variables["PATH"] = strings.Join(append(unpack.ProgramDirs(prefix), filepath.SplitList(inherited["PATH"])...), string(filepath.ListSeparator))
	variables["CONDA_PREFIX"], variables["CONDA_DEFAULT_ENV"] = prefix, prefix
	variables["CONDA_SHLVL"], variables["CONDA_PROMPT_MODIFIER"] = "1", "("+prefix+") "
	var state struct {
		Variables map[string]any `json:"env_vars"`
	}
	read := func(path string, into any) error {
		if err := readJSON(path, into); err != nil {
			return err
		}
		return checkVariables(path, state.Variables)
	}
	for _, path := range filesIn(prefix, "env_vars.d", "") {
		if err := read(path, &state.Variables); err != nil {
			return nil, err
		}
	}
	if err := read(filepath.Join(prefix, "conda-meta", "state"), &state); err != nil {
		return nil, err
	}
	for name, value := range state.Variables {
		if value != "***unset***" { // what "conda env config vars unset" leaves
			variables[proc.VariableKey(name)] = fmt.Sprint(value)
		}
	}
	return variables, nil
}

// checkVariables refuses what JSON can hold and a program's environment cannot.
func checkVariables(path string, variables map[string]any) error {
	for name, value := range variables {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(fmt.Sprint(value), "\x00") {
			return fmt.Errorf("%s sets the variable %.60q, but a name cannot be empty or hold =, and nothing can hold a NUL; "+
				"correct it, and pack the environment again", path, name)
		}
	}
	return nil
}

// readJSON adds a file's content to what is in value. A missing file adds nothing.
func readJSON(path string, value any) error {
	if _, err := os.Stat(path); os.IsNotExist(err) {
		return nil
	}
	data, err := textfile.Read(path, path)
	if err != nil {
		return err
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	decoder := json.NewDecoder(strings.NewReader(text))
	if decoder.UseNumber(); strings.TrimSpace(text) != "" {
		err = decoder.Decode(value)
	}
	if err != nil {
		return fmt.Errorf("%s is not JSON that conda can read (%w); correct it, and pack the environment again", path, err)
	}
	return nil
}

// shellsOwn are the variables that a shell sets for itself.
var shellsOwn = []string{"_", "SHLVL", "PWD", "OLDPWD", "PROMPT", "PATH"}

func compare(prefix string, before, after map[string]string) Changes {
	changes := Changes{Set: map[string]string{}}
	for name, value := range after {
		if old, wasSet := before[name]; (!wasSet || old != value) && !slices.Contains(shellsOwn, name) {
			changes.Set[name] = value
		}
	}
	for name := range before {
		if _, isSet := after[name]; !isSet && !slices.Contains(shellsOwn, name) {
			changes.Unset = append(changes.Unset, name)
		}
	}
	own, inherited := unpack.ProgramDirs(prefix), filepath.SplitList(before["PATH"])
	list := &changes.PathFirst
	for _, dir := range filepath.SplitList(after["PATH"]) {
		switch {
		case dir == "" || slices.Contains(*list, dir):
		case slices.Contains(inherited, dir) && !slices.Contains(own, dir):
			if slices.Contains(changes.PathFirst, own[0]) { // a script may also have put one of the host's folders first
				list = &changes.PathLast
			}
		default:
			*list = append(*list, dir)
		}
	}
	return changes
}

package conda

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit/fuzzing"
)

// The changes must lead from the variables before the scripts to those after them.
func FuzzActivation(f *testing.F) {
	f.Add("A=1\x00B=2\x00PATH=/bin:/usr/bin", "A=1\x00C=x=\n\x00SHLVL=2\x00PATH=/bin:/env/bin::/usr/bin:/opt\x00=C:")
	f.Fuzz(func(t *testing.T, first, second string) {
		before, after := parseVariables(strings.Split(first, "\x00")), parseVariables(strings.Split(second, "\x00"))
		changes := compare("/env", before, after)
		onPath := slices.Concat(changes.PathFirst, strings.Split(before["PATH"], ":"), changes.PathLast)
		for dir := range strings.SplitSeq(after["PATH"], ":") {
			if dir != "" && !slices.Contains(onPath, dir) {
				t.Fatalf("%q is lost from PATH by %+v", dir, changes)
			}
		}
		maps.Copy(before, changes.Set)
		for _, name := range slices.Concat(changes.Unset, shellsOwn) {
			delete(before, name)
		}
		if maps.DeleteFunc(after, func(name, _ string) bool { return slices.Contains(shellsOwn, name) }); !maps.Equal(before, after) {
			t.Fatalf("%+v lead to %q", changes, before)
		}
	})
}

// An environment's JSON files give variables that a program can be started with, or an error that names the file.
func FuzzDeclaredVariables(f *testing.F) {
	f.Add(`{"A":"1","N":1e3}`, "\ufeff"+`{"env_vars":{"A":"***unset***","B":true}}`)
	f.Add(`null`, `{"env_vars":null}`)
	f.Add(`{"A":"\u0000"}`, ``)
	f.Add(``, `{"env_vars":{"A=B":"1"}}`)
	prefix := f.TempDir()
	for _, dir := range []string{"/etc/conda/env_vars.d", "/conda-meta"} {
		if err := os.MkdirAll(prefix+dir, 0o700); err != nil {
			f.Fatal(err)
		}
	}
	f.Fuzz(func(t *testing.T, ofPackage, state string) {
		fuzzing.Write(t, prefix+"/etc/conda/env_vars.d/a.json", ofPackage)
		fuzzing.Write(t, prefix+"/conda-meta/state", state)
		variables, err := declaredVariables(prefix, map[string]string{})
		if err != nil {
			if fuzzing.Readable(t, err.Error(), ofPackage+state); !strings.Contains(err.Error(), prefix) {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		if passed := parseVariables(strings.Split(strings.Join(listVariables(variables), "\x00"), "\x00")); !maps.Equal(passed, variables) {
			t.Fatalf("a program would get %q for %q", passed, variables)
		}
	})
}

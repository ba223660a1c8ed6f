package wildcard

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"allot/internal/job"
	"allot/internal/testkit"
)

func TestPatterns(t *testing.T) {
	t.Chdir(t.TempDir())
	const odd = `s[1]*?\x`
	for _, path := range []string{"in/b.x", "in/B.x", "in/a10.x", "in/a9.x", "in/._b.x", "in/c.y", "in/sub/d.x", "in/\xe9/h.x", "in/.git/e.x", odd + "/f.x", "s1x/g.x", "c[1]_2", "c1_2"} {
		testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		testkit.Check(t, os.WriteFile(path, nil, 0o666))
	}
	values := &job.Values{Slot: odd, Params: map[string]string{"ending": "*.y"}}
	for text, want := range map[job.Text][]string{
		"in/*.x":             {"in/B.x", "in/a10.x", "in/a9.x", "in/b.x"},
		"./in/a?.[xy]":       {"in/a9.x"},
		"in/*/*.x":           {"in/sub/d.x", "in/\xe9/h.x"},
		"in/[!ab]*.x":        {"in/B.x"},
		"in/._*":             {"in/._b.x"},
		"in/${param:ending}": {"in/c.y"},
		"${slot}/*.x":        {odd + "/f.x"},
		"in/../in/c.y":       {"in/c.y"},
		"none/*":             nil,
	} {
		pattern := Shell(text, values)
		var got []string
		names, err := pattern.Names()
		testkit.Check(t, err)
		for _, name := range names {
			if !pattern.Matches(pattern.Path(name)) || pattern.Matches(pattern.Path(name+"/x")) {
				t.Errorf("for %s, Matches disagrees about %s", text, name)
			}
			got = append(got, pattern.Path(name))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s matches %q, want %q", text, got, want)
		}
	}
	pattern, isPattern := Star("c[1]_*", values)
	if names, _ := pattern.Names(); !isPattern || !slices.Equal(names, []string{"c[1]_2"}) {
		t.Errorf("a bracket is no wildcard in a checkpoint's name, but it matches %q", names)
	}
	if _, isPattern := Star("${slot}/c?", values); isPattern {
		t.Error("a * in the slot's path has made a pattern")
	}
}

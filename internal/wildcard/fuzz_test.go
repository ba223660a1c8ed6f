package wildcard

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"allot/internal/job"
	"allot/internal/testkit/fuzzing"
)

func FuzzWildcards(f *testing.F) {
	for _, pattern := range []string{"*.cpt", "[!a]*", "d/*", "*/?", "a[1]*", ".*", `\*`} {
		f.Add(pattern)
	}
	dir := filepath.Join(f.TempDir(), "slot[1]") // the slot's own name is never a pattern
	files := []string{".hidden", "a.cpt", "a[1].cpt", "b", "d", "d/.e", "d/e", "d/é"}
	if err := os.MkdirAll(filepath.Join(dir, "d"), 0o700); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		// Only plain paths inside the folder are compared.
		if !filepath.IsLocal(pattern) || filepath.ToSlash(filepath.Clean(pattern)) != pattern || pattern == "." ||
			strings.Contains(pattern, "\x00") || !utf8.ValidString(pattern) {
			return
		}
		text, values := "${slot}/"+job.Literal(pattern), &job.Values{Slot: dir}
		star, _ := Star(text, values)
		byStar := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, "[^/]*") + "$")
		for _, name := range files {
			path := filepath.Join(dir, name)
			if name != "d" {
				fuzzing.Write(t, path, "")
			}
			for _, p := range []Pattern{star, Shell(text, values)} {
				names, _ := p.Names()
				isListed := slices.ContainsFunc(names, func(name string) bool { return p.Path(name) == path })
				if isInside := strings.HasPrefix(path, p.Folder+string(filepath.Separator)); isInside && isListed != p.Matches(path) {
					t.Fatalf("%+v lists %q, and Matches disagrees about %q", p, names, name)
				}
				if isHidden := strings.HasPrefix(filepath.Base(name), "."); p == star && !isHidden && isListed != byStar.MatchString(name) {
					t.Fatalf("%+v lists %q, which is wrong about %q", p, names, name)
				}
			}
		}
	})
}

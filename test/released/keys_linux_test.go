package released

import (
	"encoding/xml"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"

	"allot/internal/job"
	"allot/internal/testkit"
)

// The jobs whose digests are pinned set every key between them, so the keys of those that load are
// the keys that Allot knows.
func TestJobsKeepTheirKeys(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob(filepath.Join(testkit.Root(), "internal", "job", "testdata", "digests", "*"))
	var names []string
	for _, path := range paths {
		j, err := job.Load(path, filepath.Base(path), nil)
		if err != nil {
			t.Error(err)
		} else if j.Format == job.XML {
			names = append(names, xmlTags(readFile(t, path), j.Warnings)...)
		} else {
			names = append(names, tomlKeys(t, readFile(t, path))...)
		}
	}
	checkNames(t, "job_keys", names)
}

func tomlKeys(t *testing.T, text string) (names []string) {
	decoded, err := toml.Decode(text, new(any))
	testkit.Check(t, err)
	for _, key := range decoded.Keys() {
		if tables := key[:len(key)-1]; !slices.Contains(tables, "params") && !slices.Contains(tables, "env") {
			names = append(names, "job.toml "+key.String())
		}
	}
	return names
}

// xmlTags leaves out unknown tags, which get a warning and no error, as in the stock wrapper.
func xmlTags(text string, warnings []string) (names []string) {
	var open []string
	decoder := xml.NewDecoder(strings.NewReader(text))
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		switch token := token.(type) {
		case xml.StartElement:
			open = append(open, "<"+token.Name.Local+">")
			unknown := regexp.MustCompile("<" + token.Name.Local + "/?> is ignored in")
			if !slices.ContainsFunc(warnings, unknown.MatchString) {
				names = append(names, "job.xml "+strings.Join(open, ""))
			}
		case xml.EndElement:
			open = open[:len(open)-1]
		}
	}
	return names
}

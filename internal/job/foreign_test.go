package job

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"allot/internal/testkit/seeded"
)

func TestWhoseAJobTOMLIs(t *testing.T) {
	const ours, apps, misspelled, dockers, unreadable = "", "it has no [[step]]", `write "step" for`, "docker_wrapper", "cannot be read"
	for text, want := range map[string]string{
		"[[step]]\ncommand = ['a']": ours,
		"[[Step]]\ncomand = ['a']":  ours,
		"step = []":                 ours,
		"step = [{command = 'a'":    ours,
		"verbose = true\n[[step]]":  ours,
		"[[step]\ncommand = 'a'":    ours,
		"version = 1\r[[step]]":     ours,

		"[[steps]]\ncommand = ['a']": misspelled,
		"[stpe]\ncommand = 'a'":      misspelled,

		"":                              apps,
		"# [[step]]":                    apps,
		"steps = 1000":                  apps,
		"version = 7":                   apps,
		"command = ['relax']":           apps,
		"[md]\nstep = 0.1":              apps,
		"verbose = true":                apps,
		"use_gpu = true\nseed = 1":      apps,
		"use_gpu = true":                dockers,
		"verbose = 1\nworkdir = 'a'":    dockers,
		"new = 1\nportmap = ['1:2']":    dockers,
		"# [[step]]\n[md]\nstep = @DT@": unreadable,
		"steps = @STEPS@":               unreadable,
	} {
		text += "\n"
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		for _, saved := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), "\n\n" + text, utf16} {
			if got := Foreign([]byte(saved)); got != want && (want == ours || want == apps || !strings.Contains(got, want)) {
				t.Errorf("%q: got %q, want %q", saved, got, want)
			}
		}
		if _, err := ParseTOML("job.toml", []byte(text), nil); (err != nil && strings.Contains(err.Error(), dockers)) != (want == dockers) {
			t.Errorf("%q: the error is %v", text, err)
		}
	}
}

func TestASlipOutsideTheStepsHeaderNeverMakesAJobForeign(t *testing.T) {
	parts := [3]string{"[params]\nn = 2", "\n[[step]]\n", "command = [\"solve\", \"in\"]\nmemory = \"1GB\"\n"}
	seeded.Check(t, func(t *rapid.T) {
		slipped, part := parts, 2*rapid.IntRange(0, 1).Draw(t, "after the header")
		at := rapid.IntRange(0, len(parts[part])-1).Draw(t, "at")
		typed := anyOf("", "s", "x", "[", "]", " ", "\"", ".", "\n", "#").Draw(t, "typed")
		slipped[part] = parts[part][:at] + typed + parts[part][at+rapid.IntRange(0, 1).Draw(t, "deleted"):]
		text := strings.Join(slipped[:], "")
		if why := Foreign([]byte(text)); why != "" {
			t.Fatalf("%s:\n%s", why, text)
		}
	})
}

package progress

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/testkit/saved"
	"allot/internal/testkit/seeded"
)

func readOnce(t *testing.T, text string) (Reading, bool, error) {
	f := File{Path: filepath.Join(t.TempDir(), "progress")}
	if err := os.WriteFile(f.Path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return f.Read(true)
}

func TestFormsOfAProgressFile(t *testing.T) {
	quarter, counted := Reading{Fraction: 0.25}, Reading{0.25, 4800}
	for text, want := range map[string]Reading{
		"0.25": quarter, ".25\r\n": quarter, "\ufeff 2.5E-1 \n\n": quarter, "25%": quarter, "25 %\n": quarter,
		"\xff\xfe0\x00.\x002\x005\x00\r\x00\n\x00": quarter, "0.1\n0.25 done\n# note\n": quarter,
		"25\u00a0%": quarter, "0.25\x00": quarter, "0.25 1 200\n": quarter, "0.1\r0.25\r": quarter,
		"1200/4800": counted, "1200 of 4800": counted, "1_200 / 4_800 steps\n": counted,
		"0.25,1200\n": quarter, "0.25,1200,3.5e-2\r\n": quarter, "0.250,000": quarter, "25e-2,7": quarter, "25%,1200": quarter,
		"0.25;1200": quarter, "1200/4800,0.93": counted, "0x1p-2": quarter, "0.025D+01": quarter, "2.5d-01": quarter, "0.25done": quarter,
		"1.0000001": {Fraction: 1}, "100.02%": {Fraction: 1}, "4803/4800": {1, 4800}, "-1e-9": {}, "-0.0": {},
		strings.Repeat("0.125\n", 5000) + "0.25\n": quarter,
	} {
		if got, ok, problem := readOnce(t, text); !ok || got != want {
			t.Errorf("%.20q gives %v, %v", text, got, problem)
		}
	}
	for text, cause := range map[string]string{
		"": "empty", "soon": "not a number", "0,25": "comma", "1,200/4,800": "comma", "12/": "no total", "nan": "between",
		"1 200/4 800": "groups", "1\u00a0200/4\u00a0800": "groups", "1/1'000": "groups", "0\x00.\x002\x001\x00": "UTF-16",
		"\xff\xfe" + strings.Repeat("0\x00.\x002\x001\x00\r\x00\n\x00", 500): "UTF-16", // appended to, and read from its end
		"1,200/5,000": "comma", "1200/5,000": "comma", "1.200,5": "comma", "1.200/5.000,5": "comma", "0,1200": "comma", "2,5%": "comma",
		"1.5": "between 0 and 1", "25": "between 0 and 1", "-0.1": "between", "5/4": "between 0 and 4", "0/0": "between", "1/inf": "between",
	} {
		if got, ok, problem := readOnce(t, text); ok || problem == nil || !strings.Contains(problem.Error(), cause) {
			t.Errorf("%q gives %v, %v; want %q", text, got, problem, cause)
		}
	}
}

func TestACounterIsNotTakenForTheEnd(t *testing.T) {
	f := File{Path: filepath.Join(t.TempDir(), "progress")}
	for _, text := range []string{"0\n", "1\n", "1\n", "2\n"} {
		if err := os.WriteFile(f.Path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, _, _ := f.Read(false); got.Fraction != 0 {
			t.Errorf("%q gives %v", text, got)
		}
	}
}

func TestHalfWrittenFileNeverOverstates(t *testing.T) {
	path := filepath.Join(t.TempDir(), "progress")
	seeded.Check(t, func(t *rapid.T) {
		f, total, problems := File{Path: path}, rapid.IntRange(1, 99999).Draw(t, "total"), 0
		for done := 0; done < total; done += rapid.IntRange(total/8+1, total).Draw(t, "gain") {
			text := fmt.Sprintf("%d/%d\n", done, total)
			for _, part := range []string{text[:rapid.IntRange(0, len(text)).Draw(t, "cut")], text} {
				if err := os.WriteFile(path, []byte(part), 0o600); err != nil {
					t.Fatal(err)
				}
				got, ok, problem := f.Read(false)
				if truth := float64(done) / float64(total); got.Fraction > truth || (part == text && (!ok || got.Fraction != truth)) {
					t.Fatalf("%q of %q gives %v, %v", part, text, got, ok)
				}
				if problem != nil {
					problems++
				}
			}
		}
		if problems > 1 {
			t.Fatalf("complained %d times", problems)
		}
	})
}

var steps = regexp.MustCompile(`(?P<done>[\d,]+)/(?P<total>[\d,]+)`)

func TestMatchTakesTheLastWholeReport(t *testing.T) {
	for output, want := range map[string]float64{
		"1/4\n2/4\nsaving\n": 0.5, "1/4\r3/4 [00:01": 0.75, "1/40\n2/4": 0.025, "1,000/4,000\n9/4\n": 0.25, "nothing\n": 0,
		"1/4\n2,5/100\n": 0.25, "1,00,000/4,00,000, saving\n": 0.25,
	} {
		if got, _ := NewPattern(steps, 0).match(output); got.Fraction != want {
			t.Errorf("%q gives %v, want %v", output, got, want)
		}
	}
}

func TestProgressMeansTheSameHoweverItWasSaved(t *testing.T) {
	for form, text := range saved.Forms("1/4\n3/4\n") {
		if got, _, problem := readOnce(t, text); got != (Reading{0.75, 4}) {
			t.Errorf("%s gives %v, %v", form, got, problem)
		}
	}
}

func TestAProgramPausedInARewriteIsNotBlamed(t *testing.T) {
	f := File{Path: filepath.Join(t.TempDir(), "progress")}
	if err := os.WriteFile(f.Path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for range 5 {
		if _, ok, problem := f.Read(false); ok || problem != nil {
			t.Fatalf("an empty file gave %v, %v", ok, problem)
		}
	}
}

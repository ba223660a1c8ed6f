package progress

import (
	"math"
	"strings"
	"testing"

	"allot/internal/testkit/fuzzing"
)

func checkReading(t *testing.T, r Reading) {
	if !(r.Fraction >= 0 && r.Fraction <= 1 && r.Total >= 0) || math.IsInf(r.Total, 0) {
		t.Fatalf("got %v", r)
	}
}

func FuzzProgressFile(f *testing.F) {
	f.Add("0.5\n12/50 x\r1e-3%", "1_200 out of 4800\n")
	f.Add("\xff\xfe0\x00.\x005\x00", "1 200/4 800")
	path := f.TempDir() + "/progress"
	f.Fuzz(func(t *testing.T, first, second string) {
		file, problems := File{Path: path}, 0
		for i, text := range []string{first, second, second} {
			fuzzing.Write(t, path, text)
			reading, ok, problem := file.Read(i == 2)
			checkReading(t, reading)
			if problem != nil {
				fuzzing.Readable(t, problem.Error(), text)
				if problems++; ok || problems > 1 {
					t.Fatalf("read %d gave %v, and problem %d: %v", i, reading, problems, problem)
				}
			}
		}
		if got, err := parse(first+"\n3/4\n", 0); got != (Reading{0.75, 4}) && !strings.Contains(first, "\x00") {
			t.Fatalf("earlier lines changed the last one to %v, %v", got, err)
		}
	})
}

func FuzzProgressPattern(f *testing.F) {
	f.Add("1,000/4,000\r2,5/10 [\n3/4")
	f.Fuzz(func(t *testing.T, output string) {
		reading, _ := NewPattern(steps, 0).match(output)
		checkReading(t, reading)
		if got, _ := NewPattern(steps, 0).match(output + "\n3/4\n"); got != (Reading{0.75, 4}) {
			t.Fatalf("earlier output changed the last report to %v", got)
		}
	})
}

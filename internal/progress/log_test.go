package progress

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/testkit"
	"allot/internal/testkit/seeded"
)

var count = regexp.MustCompile(`^step (?P<done>\d+)`)

func TestALogGivesItsLatestReportWhateverIsDoneToIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.log")
	seeded.Check(t, func(r *rapid.T) {
		text := rapid.SampledFrom([]string{"", "step 900\n", "step 900\nstep 9"}).Draw(r, "left")
		testkit.Check(t, os.WriteFile(path, []byte(text), 0o666))
		log, pattern := FollowLog(path), NewPattern(count, 1000)
		search := func() (Reading, bool) { return pattern.Search([]string{log.News()}, false) }
		if got, ok := search(); ok {
			r.Fatalf("the earlier run's report counts: %+v", got)
		}
		for step := 11; step < 20; step++ {
			switch rapid.SampledFrom([]string{"append", "replace", "rotate", "cut"}).Draw(r, "action") {
			case "replace":
				text = "\ufeff"
			case "rotate":
				testkit.Check(t, os.Rename(path, path+".1"))
				text = ""
			case "cut":
				text = text[:strings.LastIndexByte(text[:len(text)/2], '\n')+1]
			}
			end := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(r, "end")
			noise := strings.Repeat("energy 1.5"+end, rapid.SampledFrom([]int{0, 1, 5000}).Draw(r, "noise"))
			for _, part := range []string{"step 1", fmt.Sprint(step%10, end, noise)} { // a look finds half of the number
				text += part
				testkit.Check(t, os.WriteFile(path, []byte(text), 0o666))
				if got, ok := search(); part != "step 1" && (!ok || got != Reading{float64(step) / 1000, 1000}) || ok && got.Fraction == 0.001 {
					r.Fatalf("after %.20q of step %d it reads %+v, %t", part, step, got, ok)
				}
			}
		}
	})
}

func TestOnlyTheEndOfAHugeLogIsRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.log")
	log := FollowLog(path)
	file, err := os.Create(path)
	testkit.Check(t, err)
	defer file.Close()
	_, err = file.WriteAt([]byte("\nstep 7\n"), 50<<30) // what is before this takes no room
	testkit.Check(t, err)
	if news := log.News(); news != "step 7\n" || log.News() != "" {
		t.Errorf("the news has %d bytes", len(news))
	}
}

func TestACountRunsUpToTheJobsTotal(t *testing.T) {
	for text, want := range map[string]Reading{"50\n": {0.25, 200}, "900\n": {1, 200}, "10%\n": {0.1, 0}, "1/4\n": {0.25, 4}} {
		if got, err := parse(text, 200); got != want || err != nil {
			t.Errorf("the file %q reads as %+v, %v", text, got, err)
		}
	}
	p := NewPattern(count, 200)
	for _, c := range []struct {
		text   string
		passed bool
	}{{"step 201\n", false}, {"step 900\n", true}} {
		if got, _ := p.Search([]string{c.text}, false); got.Fraction != 1 || p.PassedTotal() != c.passed {
			t.Errorf("%q reads as %+v; passed: %t", c.text, got, p.PassedTotal())
		}
	}
}

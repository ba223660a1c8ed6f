package progress

import (
	"regexp"
	"strings"
	"testing"
)

func TestEachCauseOfNoMatchIsNamed(t *testing.T) {
	const counted = `step (?P<done>\d+)/(?P<total>\d+)`
	for _, c := range []struct {
		pattern, output string
		ended           bool
		cause           string
	}{
		{counted, "step 1 of 4\nstep 2 of 4\nbye\n", true, `"step 2 of 4"`},
		{counted, "Step 2/4\n3 files\n", true, "(?i)"},
		{counted, "step \x1b[1;32m2\x1b[0m/4\n", true, "colour codes"},
		{counted, "step 2/4", false, "no end yet"},
		{counted, "step 25/4\n", true, "25 is not between 0 and 4"},
		{`at (?P<done>[\d.]+)`, "\xff\xfea\x00t\x00 \x001\x00\r\x00\n\x00", true, "UTF-16"},
		{`step\s+(?P<done>[\d.]+)`, "step\n0.5\n", true, "within one line"},
	} {
		p, streams := NewPattern(regexp.MustCompile(c.pattern), 0), []string{c.output, ""}
		if _, ok := p.Search(streams, c.ended); ok || p.HasMatched() || !strings.Contains(p.WhyNoMatch(streams), c.cause) {
			t.Errorf("%q: matched: %v; %s; want %q", c.output, ok, p.WhyNoMatch(streams), c.cause)
		}
	}
}

func BenchmarkSearchOfAFlood(b *testing.B) {
	for name, line := range map[string]string{"no digits": "y\n", "numbers": "123456\n"} {
		streams := []string{strings.Repeat(line, 32<<10/len(line))}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				NewPattern(steps, 0).Search(streams, false)
			}
		})
	}
}

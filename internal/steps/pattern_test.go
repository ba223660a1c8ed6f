package steps

import (
	"testing"
	"time"
)

func TestReportsThatComeOnlyAtTheEnd(t *testing.T) {
	const s = time.Second
	type look struct {
		size     int64
		together bool
		at       time.Duration
	}
	for name, c := range map[string]struct {
		looks []look
		exit  time.Duration
		want  bool
	}{
		"seen at the exit":             {[]look{{30, true, 9 * s}}, 9 * s, true},
		"seen before a slow exit":      {[]look{{30, true, 9 * s}}, 20 * s, true},
		"the last has no line break":   {[]look{{30, true, 9 * s}, {30, false, 10 * s}}, 10 * s, true},
		"more follows":                 {[]look{{30, true, 9 * s}, {40, false, 10 * s}}, 10 * s, false},
		"long and silent work follows": {[]look{{30, true, 9 * s}}, 3600 * s, false},
		"one report":                   {[]look{{10, false, 9 * s}}, 9 * s, false},
		"a short run":                  {[]look{{30, true, 2 * s}}, 2 * s, false},
	} {
		var w endWatch
		for _, l := range c.looks {
			w.advance(l.size, l.together, l.at)
		}
		if got := w.cameOnlyBefore(c.exit); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

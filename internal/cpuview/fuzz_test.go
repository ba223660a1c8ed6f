package cpuview

import (
	"regexp"
	"strings"
	"testing"
)

// A narrowed file invents no line, and keeps every line that is about the whole host.
func FuzzNarrowedFiles(f *testing.F) {
	f.Add("cpu  1 2\ncpu0 1\ncpu1 1\ncpu2 1\nctxt 5\n")
	f.Add("processor\t: 0\nphysical id\t: 0\nsiblings\t: 4\n\nprocessor\t: 2\nphysical id\t: 0\ncpu cores\t: 4\n\nHardware\t: x\n")
	ofOneCPU := regexp.MustCompile(`^cpu[^ ]`)
	f.Fuzz(func(t *testing.T, text string) {
		stat := narrowStat(text, []int{0, 2})
		if strings.Contains(stat, "\ncpu1 ") && strings.Contains(text, "\ncpu0 ") && strings.Contains(text, "\ncpu2 ") {
			t.Fatalf("CPU 1 is left in %q", stat)
		}
		for line := range strings.Lines(text) {
			if !ofOneCPU.MatchString(line) && !strings.Contains(stat, line) {
				t.Fatalf("%q is lost from %q", line, stat)
			}
		}
		for line := range strings.Lines(stat + "\n" + narrowCPUInfo(text, []int{0, 2})) {
			if name, _, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":"); !strings.Contains(text, name) {
				t.Fatalf("%q is invented", line)
			}
		}
	})
}

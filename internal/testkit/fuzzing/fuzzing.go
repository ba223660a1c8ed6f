// Package fuzzing holds the properties that fuzz targets share.
package fuzzing

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/metrics"
	"strings"
	"testing"
	"unicode"
)

// SeedFiles adds the text of each file that matches one of the patterns.
func SeedFiles(f *testing.F, patterns ...string) {
	f.Helper()
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern)
		if len(paths) == 0 {
			f.Fatalf("no file matches %s", pattern)
		}
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				f.Fatal(err)
			}
			f.Add(string(data))
		}
	}
}

// Proportionate fails the test if work allocates far more than its input's size explains. Unlike
// time, that does not depend on how busy the host is. The fuzzer itself fails an input that takes 10 s.
func Proportionate(t *testing.T, input string, work func()) {
	t.Helper()
	const fixed, perByte = 16 << 20, 4096
	before := allocated()
	work()
	if used := allocated() - before; used > fixed+perByte*uint64(len(input)) {
		t.Fatalf("%d bytes of input took %d of memory", len(input), used)
	}
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// Readable fails the test unless the message is one short line that is safe to print.
func Readable(t *testing.T, message, input string) {
	t.Helper()
	badFormat := strings.Contains(message, "%!") && !strings.Contains(input, "%")
	if message == "" || len(message) > 1500 || badFormat || strings.ContainsFunc(message, steersTerminal) {
		t.Fatalf("the message is %q", message)
	}
}

// A terminal ignores DEL, which package time leaves in its errors.
func steersTerminal(char rune) bool { return unicode.IsControl(char) && char != '\x7f' }

// Located is Readable for a message that must start with the file's name and one of its lines.
func Located(t *testing.T, message, name, input string) {
	t.Helper()
	Readable(t, message, input)
	if strings.HasSuffix(message, " not shown") {
		return
	}
	var line int
	_, err := fmt.Sscanf(message, name+":%d: ", &line)
	if last := 1 + strings.Count(input, "\n") + strings.Count(input, "\r"); err != nil || line < 1 || line > last {
		t.Fatalf("the message names no line of %s: %q", name, message)
	}
}

// Write replaces a file.
func Write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

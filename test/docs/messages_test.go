package docs

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"allot/internal/testkit"
)

var messageHeading = regexp.MustCompile(`(?m)^### .*$`)

// stringsOf returns the string literals of Go source, one on each line. Comments are left out.
func stringsOf(source []byte) string {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	var all strings.Builder
	for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
		if text, err := strconv.Unquote(literal); kind == token.STRING && err == nil {
			all.WriteString(text + "\n")
		}
	}
	return all.String()
}

// productStrings returns stringsOf for each source file of the product.
func productStrings(t *testing.T) (files []string) {
	t.Helper()
	for _, folder := range []string{"cgroup", "gpu", "internal", "plan", "scheduler", "wrapper"} {
		testkit.Check(t, filepath.WalkDir(filepath.Join(testkit.Root(), folder), func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Name() == "testkit":
				return filepath.SkipDir
			case filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go"):
				return nil
			}
			source, err := os.ReadFile(path)
			files = append(files, stringsOf(source))
			return err
		}))
	}
	return files
}

// hasMessage reports whether one file's strings hold every fixed part of a message. "..." stands for what varies.
func hasMessage(file, message string) bool {
	for part := range strings.SplitSeq(message, "...") {
		if !strings.Contains(file, strings.TrimSpace(part)) {
			return false
		}
	}
	return true
}

func TestARewordedMessageIsNoticed(t *testing.T) {
	file := stringsOf([]byte(`fail("%s took %v to quit") // it took too long`))
	for message, want := range map[string]bool{"... took ... to quit": true, "... took ... to stop": false, "took too long": false} {
		if got := hasMessage(file, message); got != want {
			t.Errorf("%q: got %v, want %v", message, got, want)
		}
	}
}

func TestTheMessagesOfTroubleshootingExist(t *testing.T) {
	files := productStrings(t)
	headings := messageHeading.FindAllString(readPage(t, "docs/troubleshooting.md").prose, -1)
	if len(headings) == 0 {
		t.Fatal("docs/troubleshooting.md has no headings for messages")
	}
	for _, heading := range headings {
		quoted := span.FindAllStringSubmatch(heading, -1)
		if quoted == nil {
			t.Errorf("docs/troubleshooting.md: %q quotes no message", heading)
		}
		for _, m := range quoted {
			if !slices.ContainsFunc(files, func(file string) bool { return hasMessage(file, m[1]) }) {
				t.Errorf("docs/troubleshooting.md quotes %q, and no source file has those words", m[1])
			}
		}
	}
}

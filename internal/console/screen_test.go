package console

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
)

func TestAFullPipeNeitherBlocksTheLogNorLosesIt(t *testing.T) {
	source, sink, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	screen, line := NewScreen(sink, true, 0), strings.Repeat("x", 999)+"\n"
	for range 1000 { // more than a pipe holds, and nobody reads yet
		_, _ = io.WriteString(screen, line)
	}
	go func() { screen.Close(true); sink.Close() }()
	if text, _ := io.ReadAll(source); string(text) != strings.Repeat(line, 1000) {
		t.Errorf("read %d bytes", len(text))
	}
}

func TestLinesThatFindNoRoomAreCounted(t *testing.T) {
	source, sink, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	const lines = 6000
	screen, line := NewScreen(sink, true, 0), strings.Repeat("x", 999)+"\n"
	for range lines {
		_, _ = io.WriteString(screen, line)
	}
	go func() { screen.Close(true); sink.Close() }()
	text, _ := io.ReadAll(source)
	if want := fmt.Sprintf("dropped %d lines of this log", lines-strings.Count(string(text), line)); !strings.Contains(string(text), want) {
		t.Errorf("no %q", want)
	}
}

package output

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/testkit/seeded"
)

func TestALogKeepsItsStartAndItsEnd(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stderr.txt")
	seeded.Check(t, func(t *rapid.T) {
		stream, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o666)
		if err != nil {
			t.Fatal(err)
		}
		defer stream.Close()
		log := OpenLog(path, stream)
		defer log.file.Close()
		read := func() string { text, _ := os.ReadFile(path); return string(text) }
		written, _ := fmt.Fprintln(stream, "the plan")
		for round := range rapid.IntRange(1, 4).Draw(t, "rounds") {
			piece := rapid.SampledFrom([]string{"line\n", "x", "\x00", "██\r"}).Draw(t, "piece")
			flood := strings.Repeat(piece, rapid.SampledFrom([]int{0, 200, 15_000, 70_000}).Draw(t, "times")) + "\n"
			fmt.Fprint(stream, flood)
			tail, last := log.Watch(), fmt.Sprintln("program", round)
			fmt.Fprint(stream, last)
			log.Bound(1)
			written += len(flood) + len(last)
			if text := read(); len(text) > smallest || !strings.HasPrefix(text, "the plan\n") || tail(true) != last || log.written() != int64(written) {
				t.Fatalf("%d bytes of %d (it counts %d) start with %.20q, and the program wrote %.40q", len(text), written, log.written(), text, tail(true))
			}
		}
	})
}

package output

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

func TestAStreamThatAnotherProcessHoldsBlocksNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for 6 s")
	}
	t.Parallel()
	source, held, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	var relays Relays
	relays.Start(source, io.Discard, "the output", false)
	for i, end := range []func(){relays.EndStep, relays.EndAll} {
		for end(); relays.Undelivered(); {
			time.Sleep(10 * time.Millisecond)
		}
		if losses := relays.TakeLosses(); len(losses) != i || (i == 1 && !strings.Contains(losses[0], "outlives the task holds the output")) {
			t.Errorf("after end %d the losses are %q", i, losses)
		}
	}
}

type countingWriter struct{ writes, bytes int }

func (w *countingWriter) Write(text []byte) (int, error) {
	w.writes, w.bytes = w.writes+1, w.bytes+len(text)
	return len(text), nil
}

// A slow host only makes the time longer.
func TestAFloodWakesTheRelaySeldom(t *testing.T) {
	source, sink, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	const lines = 4000
	began, line := time.Now(), strings.Repeat("y", 4095)+"\n"
	var got countingWriter
	r := startRelay(source, &got)
	for range lines {
		_, _ = sink.WriteString(line)
	}
	sink.Close()
	<-r.allWritten
	if most := readsInARow * int(1+time.Since(began)/readsEvery); got.writes > most || got.bytes != lines*len(line) {
		t.Errorf("%d bytes in %d writes, want at most %d writes", got.bytes, got.writes, most)
	}
	if tail := r.tail(true); tail != strings.Repeat(line, Kept/len(line)-1) {
		t.Errorf("the tail has %d bytes", len(tail))
	}
}

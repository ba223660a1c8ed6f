package output

import (
	"os"
	"strings"
	"testing"

	"allot/internal/testkit/fuzzing"
)

// Whatever a note says, undoing it only shortens the shared file, and by as much as it reports.
func FuzzAppendNote(f *testing.F) {
	f.Add(`{"step":0,"unit":1,"file":"shared","start":4,"end":10}   `)
	f.Add(`{"start":-9223372036854775808,"end":99}`)
	f.Add(` "step":0,"unit":1,"file":"shared","start":4,"end":10}`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		const rows = "one\ntwo\n"
		fuzzing.Write(t, dir+"/"+noteFile, text)
		fuzzing.Write(t, dir+"/shared", rows)
		note, ok := readNote(dir)
		if !ok {
			return
		}
		note.File = dir + "/shared"
		cut, err := note.undo()
		if left, _ := os.ReadFile(note.File); !strings.HasPrefix(rows, string(left)) || err == nil && int64(len(rows)-len(left)) != cut {
			t.Fatalf("%+v left %q, and reports %d bytes", note, left, cut)
		}
	})
}

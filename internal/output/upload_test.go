package output

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/report"
	"allot/internal/testkit/database"
	"allot/internal/testkit/seeded"
)

// fitted appends text to the log at path, as one run of a task does, and returns the log after that run.
func fitted(t rapid.TB, path, text string) string {
	stream, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	log := OpenLog(path, stream)
	defer log.file.Close()
	fmt.Fprint(stream, text)
	log.FitUpload()
	after, _ := os.ReadFile(path)
	return string(after)
}

var awkwardPieces = []string{
	"line\n", "x", "'", `\`, "{'loss': 0.5, 'path': 'C:\\\\runs'}\r\n", "██\r", "\xff", "\x00", "]]>", "]]\x00>", "</stderr_out>\n", "<&>",
}

// largestReport fills each text of a report to its limit with one character.
func largestReport(char string) string {
	long := func(count int) string { return strings.Repeat(char, count) }
	return report.Report{
		Version: 1, EndReason: report.Failed, Error: long(500), Step: long(500), App: long(255 / len(char)), Task: long(255 / len(char)),
		FirstFailed: slices.Repeat([]report.FailedUnit{{Input: long(120 / len(char))}}, report.MostFailedUnits),
	}.Line()
}

func TestThePlanTheCauseAndTheReportReachTheDatabase(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stderr.txt")
	seeded.Check(t, func(t *rapid.T) {
		if err := os.WriteFile(path, []byte("the plan\n"), 0o666); err != nil {
			t.Fatal(err)
		}
		for run := range rapid.IntRange(1, 3).Draw(t, "runs") {
			var flood string
			for range rapid.IntRange(0, 3).Draw(t, "floods") {
				piece := rapid.SampledFrom(awkwardPieces).Draw(t, "piece")
				flood += strings.Repeat(piece, rapid.SampledFrom([]int{13, 9_000, 28_600, 57_000, 64_000, 300_000}).Draw(t, "bytes")/len(piece))
			}
			line := largestReport(rapid.SampledFrom([]string{"a", "'", `\`, `"`, "<", "é", "😀"}).Draw(t, "character"))
			ending := fmt.Sprintf("the cause in run %d\n%s\n", run, line) // it may continue a flood's last line
			log := fitted(t, path, flood+ending)
			client := database.Client{
				SendsHead: rapid.Bool().Draw(t, "head"), Restarts: rapid.Bool().Draw(t, "restart"),
				Message: strings.Repeat("m", rapid.IntRange(0, 1000).Draw(t, "message")), FailedUploads: rapid.IntRange(0, 40).Draw(t, "uploads"),
			}
			stored := client.Stored(log)
			if !strings.Contains(stored, "the plan\n") || !strings.Contains(stored, ending) || !strings.HasSuffix(stored, "]]>\n") {
				t.Fatalf("of %d bytes the database has %d, which end in %q", len(log), len(stored), stored[max(0, len(stored)-80):])
			}
			if cuts := strings.Count(log, cutMark); cuts > 1 || (cuts == 0 && len(flood) > Uploaded && !strings.Contains(flood, "\x00")) {
				t.Fatalf("the log marks %d cuts", cuts)
			}
		}
	})
}

func TestALogChangesNoMoreThanItMust(t *testing.T) {
	quotes := strings.Repeat("'''\n", uploadRoom/7)
	for name, c := range map[string]struct{ text, want string }{
		"it just fits": {quotes, quotes},
		"a NUL":        {"a\x00b\n", nulMark + "ab\n"},
		"end marks":    {"<a[[1]]> </stderr_out>\n", "<a[[1]]&gt; &lt;/stderr_out>\n"},
		"a long line":  {"plan\n" + strings.Repeat("x", 70_000) + "\n", "plan\n" + cutMark + strings.Repeat("x", uploadRoom-len(cutMark)-6) + "\n"},
	} {
		if got := fitted(t, filepath.Join(t.TempDir(), "stderr.txt"), c.text); got != c.want {
			t.Errorf("%s: got %d bytes, %.80q; want %d", name, len(got), got, len(c.want))
		}
	}
}

package wine

import (
	"strings"
	"testing"

	"allot/internal/testkit/database"
)

func TestTheReportSurvivesAFloodOfQuotes(t *testing.T) {
	s := newSlot(t)
	s.write("dicts.txt", strings.Repeat(`{'path': 'C:\\runs\\a', 'loss': 'nan'}`+"\r\n", 3000))
	s.write("flood.bat", "@type dicts.txt 1>&2\r\n@echo the-cause 1>&2\r\n@exit 3\r\n")
	s.write("job.toml", "[[step]]\ncommand = ['flood.bat']\n")
	s.expectExit(s.startTask(""), "195")
	s.expectIn(database.Client{}.Stored(s.read("stderr.txt")), "output was cut here", "| the-cause", `"end_reason":"failed"`, "}\n\n</stderr_txt>")
}

package wine

import (
	"archive/zip"
	"bytes"
	"strings"
	"testing"

	"allot/internal/testkit"
)

func TestWindowsSpellingsOfOwnedNames(t *testing.T) {
	t.Parallel()
	const outputLink = "<soft_link>../../projects/süß &amp; co/result_0</soft_link>"
	unpack := func(t *testing.T, want string, names ...string) *slot {
		var archive bytes.Buffer
		writer := zip.NewWriter(&archive)
		for _, name := range names {
			file, err := writer.Create(name)
			testkit.Check(t, err)
			_, err = file.Write([]byte("from the archive"))
			testkit.Check(t, err)
		}
		testkit.Check(t, writer.Close())
		s := newSlot(t)
		s.write("in.zip", archive.String())
		s.write("out", outputLink)
		s.write("job.toml", "[[unpack]]\narchive = 'in.zip'\n[[step]]\ncommand = ['app', 'describe', 'ran.json']")
		s.expectExit(s.startTask(""), want)
		return s
	}

	t.Run("left out", func(t *testing.T) {
		s := unpack(t, "0", "INIT_DATA.XML", "Job.toml.", `.\Allot_Units.log`, "data.txt")
		s.expectIn(s.read("stderr.txt"), `"INIT_DATA.XML"`, `"Job.toml."`, "Allot_Units.log")
		if strings.Contains(s.read("init_data.xml")+s.read("job.toml"), "from the archive") || s.exists("Allot_Units.log") || !s.exists("data.txt") {
			t.Error("the wrong entries were unpacked")
		}
	})
	t.Run("refused", func(t *testing.T) {
		s := unpack(t, "1", "OUT")
		s.expectIn(s.read("stderr.txt"), `entry "OUT"`, "one of the task's outputs")
		s.expectIn(s.read("out"), outputLink)
	})
}

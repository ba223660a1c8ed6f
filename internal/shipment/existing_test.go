package shipment

import (
	"os"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"allot/internal/testkit"
)

func TestAVersionXMLIsReadAsEditorsSaveIt(t *testing.T) {
	const version = "<version>\r\n<file><physical_name>job.toml</physical_name></file>\r\n" +
		"<file><physical_name>a_1</physical_name><logical_name>a</logical_name><copy_file/></file>\r\n</version>\r\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`<?xml version="1.0" encoding="UTF-16"?>` + version)
	testkit.Check(t, err)
	s, err := list(t, "job.toml", "[[step]]\ncommand = ['true']\n", "a_1")
	testkit.Check(t, err)
	for name, text := range map[string]string{
		"UTF-8 with a mark": "\ufeff" + version,
		"UTF-16":            wide,
		"Latin-1":           `<?xml version="1.0" encoding="ISO-8859-1"?><!-- caf` + "\xe9 -->" + version,
	} {
		testkit.Check(t, os.WriteFile("version.xml", []byte(text), 0o644))
		if got, err := List(s.Job, s.Platform); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if summary(got) != "a+" {
			t.Errorf("%s: the app has %q", name, summary(got))
		}
	}
}

package wine

import (
	"strconv"
	"testing"

	"allot/internal/testkit"
)

// Each task copies the cached file, checks that nothing was added, and then changes the entry.
func TestLaterTasksGetWhatACachedArchiveHolds(t *testing.T) {
	s := newSlot(t)
	s.write("../../"+projectName+"/env.zip", testkit.Zip(t, map[string]string{"lib/data.txt": "packed"}))

	wantInLog := "unpacking env.zip"
	for number, change := range []struct{ script, logged string }{
		{"rem", "env.zip is in the cache"},
		{"echo more>>data.txt", `data.txt" was changed`},
		{"del data.txt", `data.txt" was deleted`},
		{"echo new>new.txt", `new.txt" was added`},
		{"rem", ""},
	} {
		s.dir = s.path("../" + strconv.Itoa(number))
		s.write("env.zip", "<soft_link>../../projects/süß &amp; co/env.zip</soft_link>")
		s.write("step.cmd", "@echo off\r\nif exist new.txt exit 9\r\ncopy data.txt \"%~dp0seen\"\r\n"+change.script+"\r\nexit 0\r\n")
		s.write("job.toml", "[[unpack]]\narchive = 'env.zip'\ninto = 'env'\ncache = true\n[[step]]\ncommand = ['${slot}/step.cmd']\ndir = 'env/lib'")
		s.expectExit(s.startTask(""), "0")
		if got := s.read("seen"); got != "packed" {
			t.Errorf("task %d saw %q", number, got)
		}
		s.expectIn(s.read("stderr.txt"), wantInLog)
		wantInLog = change.logged
	}
}

package faults

import (
	"path/filepath"
	"strings"
	"testing"
)

// The slot shares the cache's disk, as on most hosts, so unpacking there instead could not help.
func TestAFullDiskMakesACachedUnpackWait(t *testing.T) {
	const large = 2 << 20
	for name, c := range map[string]struct {
		packed int
		setup  string
	}{
		"in the archive":   {large, "true"},
		"in setup":         {1, "head -c 2097152 /dev/zero > made"},
		"in a quiet setup": {1, "head -c 2097152 /dev/zero > made 2> /dev/null"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			d := s.mount(s.Path("../.."))
			s.Write(d.dir+"/filler", strings.Repeat("x", 3<<20))
			s.Write("env.zip", zipOf(t, "tool.txt", strings.Repeat("x", c.packed)))
			s.job("[[unpack]]\narchive = 'env.zip'\ninto = 'env'\ncache = true\nsetup = ['sh', '-c', '"+c.setup+"']",
				shell("test -L env && test $(cat env/* | wc -c) -ge 2097152"))
			s.expectWait(s.Start(), "it was full")
			if left, _ := filepath.Glob(s.ProjectDir + "/allot_cache/v1/*/tool.txt"); len(left) > 0 || s.Exists("env") {
				t.Errorf("the cache keeps %q; the slot has a folder: %t", left, s.Exists("env"))
			}
			d.free()
			s.expectSuccess(s.Start())
		})
	}
}

func TestACachedArchiveGoesIntoASlotOnAnotherDiskThatHasRoom(t *testing.T) {
	s := newSlot(t)
	s.mount(s.ProjectDir)
	s.Write("env.zip", zipOf(t, "tool.txt", strings.Repeat("x", 5<<20)))
	s.job("[[unpack]]\narchive = 'env.zip'\ninto = 'env'\ncache = true", shell("test ! -L env && wc -c < env/tool.txt > out"))
	s.expectSuccess(s.Start())
	s.expectFile("out", "5242880")
	expectMention(t, s.Stderr(), "env.zip goes into the slot")
}

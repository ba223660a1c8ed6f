package sandbox

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

// Only statx tells when the first release built an entry.
func TestAnOldCacheEntryIsBuiltAgainUnderAFilterThatForbidsStatx(t *testing.T) {
	underEachAnswer(t, func(t *testing.T, s slot, answer uint32) {
		s.linkArchive("env.zip")
		const archive = "[[unpack]]\narchive = 'env.zip'\ninto = 'env'\ncache = true"
		s.job("hold env/folder/tool 0", archive)
		s.expectEnd(s.Start(), 0, "done")

		marks, _ := filepath.Glob(s.ProjectDir + "/allot_cache/v1/*.whole")
		if len(marks) != 1 {
			t.Fatalf("the cache has the entries %q", marks)
		}
		var mark map[string]any
		testkit.Check(t, json.Unmarshal([]byte(s.Read(marks[0])), &mark))
		delete(mark, "built")
		text, _ := json.Marshal(mark)
		s.Write(marks[0], string(text))

		testkit.Check(t, os.RemoveAll(s.Dir))
		s.job("hold env/folder/tool 0", archive)
		s.Link("env.zip", "env.zip")
		filter(calls(answer, unix.SYS_STATX))(s)
		s.expectEnd(s.Start(), 0, "done")
		s.expectLog("an older Allot built its entry in the cache")
	})
}

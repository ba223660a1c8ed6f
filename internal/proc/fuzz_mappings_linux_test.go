package proc

import "testing"

// Each row of a kernel's list counts by itself, so a row that cannot be read spoils no other.
func FuzzMemoryLists(f *testing.F) {
	const mapping = "7f00-7f10 rw-p 00000000 00:00 0\nPss:   8 kB\nAnonymous:   8 kB\nSwapPss:   4 kB\n"
	const columns = "key shmid cpid ctime rss swap\n"
	f.Add(mapping)
	f.Add("7f00-7f10 rw-s 00000000 00:01 5 /SYSV00000000 (deleted)\nPss: 1099511627775 kB\n")
	f.Add("0 7 99 1700000000 4096\n1 x")
	f.Fuzz(func(t *testing.T, text string) {
		var files MemoryFiles
		if alone, both := files.sumMappings(text), files.sumMappings(text+"\n"+mapping); both < 12<<10 || text != "" && text[len(text)-1] == '\n' && both != alone+12<<10 {
			t.Fatalf("a mapping of 12 KiB took the sum from %d to %d", alone, both)
		}
		segments := parseSegments(columns + text + "\n0 7 99 5 4096 8192\n")
		if last := segments[len(segments)-1]; last.id != 7 || last.bytes != 12288 || last.maker != 99 {
			t.Fatalf("earlier rows changed the last to %+v", last)
		}
	})
}

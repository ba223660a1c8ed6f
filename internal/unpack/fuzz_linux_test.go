package unpack

import (
	"archive/tar"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"allot/internal/testkit/fuzzing"
)

func FuzzArchive(f *testing.F) {
	for _, format := range writableFormats {
		f.Add(pack(f, format, folder("a"), file("a/b", "one"), symlink("c", "../kept"), file("d", strings.Repeat("two", 99))))
	}
	f.Add(pack(f, "tar", file("a", "one"), hardLink("b", "a")))
	f.Fuzz(func(t *testing.T, archive []byte) { unpackInside(t, archive, false) })
}

// Checksums stop most changes to an archive's bytes, so this packs whole ones. A line is a kind, a name and a target.
func FuzzArchiveEntries(f *testing.F) {
	f.Add("d a\ns a/b ..\nf a/b/c\nh d c\ns e ../kept\nf e", false)
	f.Add("s a ..\nd a\nf a/kept\nf ..\\kept", true)
	f.Add("s \a", true)
	f.Add("f \x1b\nf \x1b/b", false)
	kinds := map[string]byte{"f": tar.TypeReg, "d": tar.TypeDir, "s": tar.TypeSymlink, "h": tar.TypeLink}
	f.Fuzz(func(t *testing.T, script string, asZip bool) {
		var members []member
		for line := range strings.Lines(script) {
			words := append(strings.Fields(strings.ReplaceAll(line, "\x00", "")), "", "", "")
			if kind, known := kinds[words[0]]; known && len(line) < 500 {
				members = append(members, member{kind, words[1], words[2], 0o707})
				if m := &members[len(members)-1]; strings.HasSuffix(m.name, "/") { // the writers refuse other kinds
					m.kind, m.body = tar.TypeDir, ""
				}
			}
		}
		unpackInside(t, pack(t, map[bool]string{true: "zip", false: "tar"}[asZip], members...), false)
	})
}

// unpackInside checks that an archive keeps to its folder and its bounds, whether or not it is refused.
func unpackInside(t *testing.T, archive []byte, isImage bool) {
	const mostBytes, mostEntries = 1 << 20, 50
	dir := t.TempDir()
	req := request(t, dir, archive)
	req.Into, req.MaxBytes, req.Threads, req.Image = filepath.Join(dir, "1/2/3"), mostBytes, 1, isImage
	check(t, os.MkdirAll(req.Into, 0o755))
	check(t, os.WriteFile(filepath.Join(dir, "1/2/kept"), []byte("kept"), 0o644))
	before, _ := survey(dir, req.Into)
	err := extractOnly(req, mostEntries)
	after, written := survey(dir, req.Into)
	if !maps.Equal(before, after) || written > mostBytes {
		t.Fatalf("it wrote %d bytes; outside was %v, and is %v", written, before, after)
	}
	measure := Measure
	if isImage {
		measure = func(archive string) (uint64, error) { return MeasureImage(archive, runtime.GOARCH) }
		if beside, _ := os.ReadDir(req.Into); len(beside) > 2 || err != nil && len(beside) > 1 {
			t.Fatalf("the image's folder has %v", beside)
		}
	}
	if err != nil {
		fuzzing.Readable(t, err.Error(), "%")
	} else if measured, err := measure(req.Archive); err != nil || measured < written {
		t.Fatalf("it wrote %d bytes, and measures %d, %v", written, measured, err)
	}
}

// survey describes what is outside the folder, and adds up the files inside.
func survey(dir, folder string) (outside map[string]syscall.Stat_t, inside uint64) {
	outside, sizes := map[string]syscall.Stat_t{}, map[uint64]int64{}
	_ = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return nil // an archive may make a path that is too long to name
		}
		stat := *info.Sys().(*syscall.Stat_t)
		if stat.Atim = (syscall.Timespec{}); !strings.HasPrefix(path+"/", folder+"/") {
			outside[path] = stat
		} else if info.Mode().IsRegular() {
			sizes[stat.Ino] = stat.Size
		}
		return nil
	})
	for _, size := range sizes {
		inside += uint64(size)
	}
	return outside, inside
}

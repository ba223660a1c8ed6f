package unpack

import (
	"archive/tar"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/decompress"
	"allot/internal/testkit/seeded"
)

// forAll gives each case a folder of its own.
func forAll(t *testing.T, property func(t *rapid.T, dir string)) {
	parent := t.TempDir()
	seeded.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(parent, "")
		check(t, err)
		property(t, dir)
	})
}

func pathOf(parts ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 3), func(p []string) string { return strings.Join(p, "/") })
}

var anyFile = rapid.Custom(func(t *rapid.T) member {
	name := path.Join(pathOf("a", "b", ".").Draw(t, "folder"), rapid.SampledFrom([]string{"x", "y"}).Draw(t, "name"))
	repeat := rapid.SampledFrom([]int{0, 1, 512, decompress.BufferSize / 4}).Draw(t, "repeat")
	body := strings.Repeat(rapid.StringN(1, 4, 4).Draw(t, "body"), repeat)
	return member{tar.TypeReg, name, body, 0o400 | fs.FileMode(rapid.IntRange(0, 0o777).Draw(t, "mode"))}
})

func TestLastEntryOfANameWinsAtAnyThreadCount(t *testing.T) {
	forAll(t, func(t *rapid.T, dir string) {
		members := rapid.SliceOfN(anyFile, 1, 12).Draw(t, "members")
		req := request(t, dir, pack(t, rapid.SampledFrom(writableFormats).Draw(t, "format"), members...))
		req.Threads = rapid.IntRange(1, 4).Draw(t, "threads")
		check(t, extractOnly(req, maxEntries))
		want, got := map[string]string{}, snapshot(t, req.Into)
		for _, m := range members {
			want[m.name] = fmt.Sprint(m.mode, " ", packedAt.Unix(), " ", m.body)
		}
		maps.DeleteFunc(got, func(_, description string) bool { return description[0] == 'd' })
		if !maps.Equal(got, want) {
			t.Fatalf("got %.40q, want %.40q", got, want)
		}
	})
}

func TestNoArchiveChangesAnythingOutsideItsFolder(t *testing.T) {
	names := pathOf("a", "b", "..", ".", "kept")
	anyMember := rapid.Custom(func(t *rapid.T) member {
		kind := rapid.SampledFrom([]byte{tar.TypeSymlink, tar.TypeReg, tar.TypeDir, tar.TypeLink}).Draw(t, "kind")
		return member{kind, names.Draw(t, "name"), names.Draw(t, "target"), 0o707}
	})
	forAll(t, func(t *rapid.T, dir string) {
		into := filepath.Join(dir, "1/2/3")
		check(t, os.MkdirAll(into, 0o755))
		check(t, os.WriteFile(filepath.Join(dir, "1/2/kept"), []byte("kept"), 0o644))
		outside := func() map[string]string {
			all := snapshot(t, dir)
			maps.DeleteFunc(all, func(name, _ string) bool { return name == "input" || strings.HasPrefix(name, "1/2/3/") })
			return all
		}
		before := outside()
		// One archive for each entry, so that a refusal does not hide the rest.
		for _, m := range rapid.SliceOfN(anyMember, 5, 25).Draw(t, "members") {
			req := request(t, dir, pack(t, "tar", m))
			req.Into, req.Threads = into, 1
			_ = extractOnly(req, maxEntries)
		}
		if after := outside(); !maps.Equal(before, after) {
			t.Fatalf("outside was %q, is %q", before, after)
		}
	})
}

func TestEveryTruncationIsAnError(t *testing.T) {
	for _, format := range writableFormats {
		whole, dir := pack(t, format, folder("a"), file("a/"+strings.Repeat("x", 120), "one"), file("b", "two")), t.TempDir()
		for size := 0; size < len(whole); size += 1 + len(whole)/2048*63 {
			req := request(t, dir, whole[:size])
			req.Threads = 1
			if extractOnly(req, maxEntries) == nil {
				t.Fatalf("%s cut to %d of %d bytes was taken for whole", format, size, len(whole))
			}
		}
	}
}

// Plain tar has no checksum of content, and zip has none of names and modes.
func TestFlippedBitIsAnErrorOrHarmless(t *testing.T) {
	body := strings.Repeat("science ", 300) + fmt.Sprint(packedAt)
	forAll(t, func(t *rapid.T, dir string) {
		archive := pack(t, rapid.SampledFrom([]string{"zip", "tar.gz", "tar.xz", "tar.zst"}).Draw(t, "format"), file("a", body))
		archive[rapid.IntRange(0, len(archive)-1).Draw(t, "byte")] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		req := request(t, dir, archive)
		if extractOnly(req, maxEntries) != nil {
			return
		}
		if got := slices.Collect(maps.Values(snapshot(t, req.Into))); len(got) != 1 || !strings.HasSuffix(got[0], body) {
			t.Fatalf("no error, yet got %.60q", got)
		}
	})
}

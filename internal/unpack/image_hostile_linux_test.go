package unpack

import (
	"maps"
	"os"
	"runtime"
	"strings"
	"testing"
)

func TestHostileLayersAreRefused(t *testing.T) {
	t.Parallel()
	const outside, noFolder, noFile = "outside the image's root", "to no folder in the image", "which is no file of the image"
	for name, c := range map[string]struct{ layers, want string }{
		"dot dot":                    {"../config.json=x", outside},
		"dot dot after a slash":      {"/../x=x", outside},
		"dot dot later":              {"a/../../x=x", outside},
		"a file as the root":         {".=x", outside},
		"a link as the root":         {"a/..>OUTSIDE", outside},
		"through a relative link":    {"l>.. l/x=x", outside},
		"through an absolute link":   {"l>OUTSIDE l/file=x", noFolder},
		"through a lower link":       {"l>OUTSIDE | l/new/file=x", noFolder},
		"through a chain of links":   {"a>. b>a/.. | b/x=x", outside},
		"through a loop of links":    {"a>b b>a a/x=x", noFolder},
		"through a folder that went": {"d/a=1 | d>OUTSIDE d/file=x", noFolder},
		"hard link":                  {"h+../../input", outside},
		"hard link to the host":      {"h+OUTSIDE/file", noFile},
		"hard link through a link":   {"l>OUTSIDE | h+l/file", noFile},
		"hard link to a folder":      {"d/ h+d", noFile},
		"hard link to a hidden file": {"a=1 | .wh.a | h+a", noFile},
		"whiteout of nothing":        {".wh.", outside},
		"whiteout of the root":       {".wh..", outside},
		"whiteout of its parent":     {"d/.wh...", outside},
		"whiteout above the root":    {"../../.wh.input", outside},
		"whiteout through a link":    {"l>../../outside | l/.wh.file", outside},
		"opaque above the root":      {"../.wh..wh..opq", outside},
		"opaque through a link":      {"l>OUTSIDE/.. | l/outside/.wh..wh..opq", noFolder},
		"beneath a whiteout":         {".wh.a/b=x", "beneath a whiteout"},
		"beneath a file":             {"a=1 a/b=x", "as a file, not a folder"},
		"a long file name":           {strings.Repeat("a", 256) + "=x", "longer than 255"},
		"a link with no target":      {"l>", "whose target has 0 bytes"},
		"endless name":               {strings.Repeat("a/", 3000) + "a=x", "longer than 4096"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			shell(t, dir, "mkdir outside out; echo kept > outside/file")
			req := request(t, dir, oci(layersOf(strings.ReplaceAll(c.layers, "OUTSIDE", dir+"/outside"))...))
			before, _ := survey(dir, req.Into)
			wantError(t, extractImageOnly(req, maxEntries), "layer ", ": entry ", c.want)
			_, err := MeasureImage(req.Archive, runtime.GOARCH)
			wantError(t, err, "layer ", ": entry ", c.want)
			after, _ := survey(dir, req.Into)
			if beside, _ := os.ReadDir(req.Into); !maps.Equal(before, after) || len(beside) != 1 {
				t.Fatalf("outside was %v, and is %v; the image's folder has %v", before, after, beside)
			}
		})
	}
}

// The text is what layersOf reads.
func FuzzImageLayers(f *testing.F) {
	f.Add("d/a=1 l>d s>/d | l/b=2 h+s/a d/.wh..wh..opq | .wh.d d=3 n!")
	f.Add("up>.. far>../../kept | up/x=1 far=2")
	f.Add("a>../.. | a/.wh.kept .wh... h+../../kept")
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > 2000 || strings.Contains(text, "\x00") { // no tar holds that character
			t.Skip()
		}
		unpackInside(t, oci(layersOf(text)...), true)
	})
}

package unpack

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/testkit/seeded"
)

// imageModel holds each name of an image with the rest of its word in a listing: "/" or "=content".
type imageModel map[string]string

func (m imageModel) removeBeneath(folder string) {
	maps.DeleteFunc(m, func(name, _ string) bool { return folder == "." || strings.HasPrefix(name, folder+"/") })
}

// drawLayer draws the entries of a folder and of those in it. As the OCI specification has it, the model applies
// whiteouts to the lower layers first, and only then adds the layer's own entries.
func (m imageModel) drawLayer(t *rapid.T, layer int, folder string) (words []string) {
	if rapid.IntRange(0, 5).Draw(t, "opaque") == 5 {
		words = append(words, path.Join(folder, ".wh..wh..opq"))
		m.removeBeneath(folder)
	}
	for _, base := range []string{"a", "b"} {
		name := path.Join(folder, base)
		if rapid.IntRange(0, 3).Draw(t, "whiteout") == 3 {
			words = append(words, path.Join(folder, ".wh."+base))
			delete(m, name)
			m.removeBeneath(name)
		}
		kind := rapid.SampledFrom([]string{"/", "", "/", fmt.Sprint("=", layer)}).Draw(t, name)
		if kind == "" {
			continue
		}
		m[name], words = kind, append(words, name+kind)
		if kind != "/" {
			m.removeBeneath(name)
		} else if strings.Count(name, "/") < 2 {
			words = append(words, m.drawLayer(t, layer, name)...)
		}
	}
	return words
}

func TestWhiteoutsInAnyOrderAgreeWithAModel(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	seeded.Check(t, func(t *rapid.T) {
		model := imageModel{}
		var texts, want []string
		for layer := range rapid.IntRange(2, 4).Draw(t, "layers") {
			texts = append(texts, strings.Join(rapid.Permutation(model.drawLayer(t, layer, ".")).Draw(t, "order"), " "))
		}
		for name, rest := range model {
			want = append(want, name+rest)
		}
		slices.Sort(want)

		dir, err := os.MkdirTemp(parent, "")
		check(t, err)
		text := strings.Join(texts, " | ")
		dir, err = unpackImage(t, dir, oci(layersOf(text)...))
		check(t, err)
		if got := listing(t, dir); got != strings.Join(want, " ") {
			t.Fatalf("%s\ngives %s\nwant  %s", text, got, strings.Join(want, " "))
		}
	})
}

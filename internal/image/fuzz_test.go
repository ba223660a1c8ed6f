package image

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit/fuzzing"
	"allot/internal/testkit/images"
)

func FuzzImageArchive(f *testing.F) {
	packed := sample()
	packed.Compression = "gzip"
	for _, files := range []images.Entries{packed.OCI(), sample().Docker()} {
		f.Add(files.Tar())
		f.Add(images.Compress("zstd", files.Tar()))
	}
	f.Fuzz(readOrRefuse)
}

// Digests stop most changes to an archive's bytes, so this stores each JSON file under its right digest.
func FuzzImageJSON(f *testing.F) {
	oci, docker := sample().OCI(), sample().Docker()
	f.Add(oci[2].Body, oci[3].Body, oci[5].Body, "[]")
	f.Add(oci[2].Body, "", "{}", docker[4].Body)
	f.Fuzz(func(t *testing.T, config, manifest, index, list string) {
		var layout images.Layout
		relink := func(text string, old images.Entry, body string) string {
			layout.Add("", body)
			return strings.ReplaceAll(text, path.Base(old.Name), strings.TrimPrefix(images.Digest(body), "sha256:"))
		}
		index = relink(index, oci[3], relink(manifest, oci[2], config))
		readOrRefuse(t, slices.Concat(oci[:2], docker[:4], layout.Finish(),
			images.Entries{images.File("index.json", index), images.File("manifest.json", list)}).Tar())
	})
}

// readOrRefuse checks that an image gives only entries that the sample's digests vouch for, or a readable error.
func readOrRefuse(t *testing.T, archive []byte) {
	file := filepath.Join(t.TempDir(), "app.tar")
	fuzzing.Write(t, file, string(archive))
	text, err := read(file, false)
	if err != nil {
		fuzzing.Readable(t, err.Error(), "%")
		return
	}
	for line := range strings.Lines(text) {
		if _, entry, _ := strings.Cut(line, " "); !strings.Contains(sampleText, " "+entry) {
			t.Fatalf("it gives the entry %q", line)
		}
	}
}

package image

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/fuzzing"
	"allot/internal/testkit/images"
)

// sample has a repeated layer, which "docker save" stores as a symlink.
func sample() images.Image {
	one, two := images.Entries{images.File("a", "first content")}, images.Entries{images.File("b", "second content")}
	return images.Image{Arch: "amd64", Layers: []images.Entries{one, two, one}, Config: images.Config{
		Env: []string{"PATH=/bin"}, Entrypoint: []string{"run"}, Cmd: []string{"--fast"}, WorkingDir: "/opt", StopSignal: "SIGINT",
	}}
}

const sampleText = "1 a first content\n2 b second content\n3 a first content\n"

func sampleFor(os, arch, variant string) images.Image {
	return images.Image{OS: os, Arch: arch, Variant: variant, Layers: []images.Entries{{images.File("other", arch+variant)}}}
}

// read returns a line for each entry of the image for amd64.
func read(path string, readAhead bool) (string, error) {
	image, err := Open(path, "amd64")
	if err != nil {
		return "", err
	}
	defer image.Close()
	var text strings.Builder
	err = image.Walk(io.Discard, readAhead, func(layer int, header *tar.Header, content io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(content, 20))
		fmt.Fprintf(&text, "%d %s %s\n", layer, header.Name, data)
		return err
	})
	return text.String(), err
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one that says %q", err, part)
		}
	}
	fuzzing.Readable(t, err.Error(), "")
}

// edit replaces text in the one file whose body has it.
func edit(files images.Entries, old, new string) images.Entries {
	files = slices.Clone(files)
	i := slices.IndexFunc(files, func(e images.Entry) bool { return strings.Contains(e.Body, old) })
	files[i].Body = strings.Replace(files[i].Body, old, new, 1)
	return files
}

func layoutOf(fill func(*images.Layout) []images.Object) images.Entries {
	var layout images.Layout
	return layout.Finish(fill(&layout)...)
}

func named(name string, descriptor images.Object) images.Object {
	descriptor["annotations"] = images.Object{"org.opencontainers.image.ref.name": name}
	return descriptor
}

// newDockerSave returns what Docker 25 and later write: an OCI layout and a manifest.json.
func newDockerSave() images.Entries {
	files := sample().OCI()
	list := []images.Object{{"Config": files[2].Name, "Layers": []string{files[0].Name, files[1].Name, files[0].Name}}}
	return append(files, images.File("manifest.json", images.JSON(list)))
}

func TestEachFormOfArchiveIsRead(t *testing.T) {
	t.Parallel()
	forms := map[string]images.Entries{
		"new docker save": newDockerSave(),
		"an empty index":  append(newDockerSave(), images.File("index.json", `{"manifests": null}`)),
		"two tags": layoutOf(func(l *images.Layout) []images.Object {
			return []images.Object{named("a", l.AddImage(sample())), named("b", l.AddImage(sample()))}
		}),
		"many platforms, nested": layoutOf(func(l *images.Layout) []images.Object {
			notPulled := new(images.Layout).AddImage(sampleFor("linux", "s390x", ""))
			return []images.Object{l.AddIndex(l.AddIndex(notPulled, l.AddImage(sampleFor("linux", "arm64", "v8")),
				l.AddImage(sampleFor("windows", "amd64", "")), l.AddImage(sampleFor("linux", "amd64", "v3")), l.AddImage(sample())))}
		}),
		"attestations and signatures": layoutOf(func(l *images.Layout) []images.Object {
			artifact := func(config, layer string) images.Object {
				return l.Add("manifest.v1+json", images.JSON(images.Object{
					"config": l.Add(config, `{"os": "linux", "architecture": "amd64"}`), "layers": []images.Object{l.Add(layer, "{}")},
				}))
			}
			return []images.Object{l.AddImage(sampleFor("unknown", "unknown", "")), artifact("empty", "text"), artifact("config.v1+json", "in-toto+json"), l.AddImage(sample())}
		}),
	}
	undated := sample().Docker()
	config := &undated[len(undated)-2]
	oldName := config.Name
	config.Name, config.Body = "config", `{"created": "", "history": [{"created": ""}], `+config.Body[1:]
	forms["an empty date"] = edit(undated, oldName, config.Name)
	for _, e := range sample().OCI() {
		forms["names with ./"] = append(forms["names with ./"], images.File("./"+e.Name, e.Body))
	}
	for _, method := range []string{"", "gzip", "zstd"} {
		image := sample()
		image.Compression = method
		forms["OCI "+method], forms["old docker save "+method] = image.OCI(), image.Docker()
	}
	for name, files := range forms {
		for _, whole := range []string{"", "gzip", "zstd"} {
			t.Run(name+", whole "+whole, func(t *testing.T) {
				path := images.Save(t, images.Compress(whole, files.Tar()))
				if got, err := read(path, whole == ""); err != nil || got != sampleText {
					t.Errorf("got %q, %v", got, err)
				}
			})
		}
	}
}

func TestLargeLayersOfACompressedArchiveAreReadInTheirOwnOrder(t *testing.T) {
	t.Parallel()
	image := images.Image{Arch: "amd64"}
	for _, letter := range []string{"a", "b", "c"} {
		image.Layers = append(image.Layers, images.Entries{images.File(letter, letter+strings.Repeat(".", maxJSON))}) // too large to be kept
	}
	files := image.OCI()
	wantPasses := func(whole string, want int) {
		t.Helper()
		if info, err := Inspect(images.Save(t, images.Compress(whole, files.Tar())), "amd64"); err != nil || info.Passes != want {
			t.Errorf("got %d passes (%v), want %d", info.Passes, err, want)
		}
	}
	wantPasses("gzip", 2)
	files[0], files[2] = files[2], files[0]
	wantPasses("gzip", 3)
	wantPasses("", 0)
	got, err := read(images.Save(t, images.Compress("gzip", files.Tar())), true)
	if got = strings.ReplaceAll(got, ".", ""); err != nil || got != "1 a a\n2 b b\n3 c c\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestInspectReadsNoLayer(t *testing.T) {
	t.Parallel()
	files := edit(sample().OCI(), "first content", "wrong content")
	got, err := Inspect(images.Save(t, files.Tar()), "amd64")
	want := Info{Config: Config(sample().Config), Layers: 3, PackedSize: int64(2*len(files[0].Body) + len(files[1].Body))}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v, want %+v", got, err, want)
	}
}

func TestWrongDigestsAreRefusedByName(t *testing.T) {
	t.Parallel()
	oci, docker := sample().OCI(), sample().Docker()
	nested := layoutOf(func(l *images.Layout) []images.Object { return []images.Object{l.AddIndex(l.AddImage(sample()))} })
	packed, lying, wrongID := sample(), sample(), images.Digest("other")
	packed.Compression = "gzip"
	lying.DiffIDs = []string{images.Digest(oci[0].Body), wrongID, images.Digest(oci[0].Body)}
	lyingPacked := lying
	lyingPacked.Compression = "zstd"
	cut := packed.OCI()
	cut[1].Body = cut[1].Body[:40]
	wholeDigests := regexp.MustCompile(`:\w{64} instead of`)
	const layer, content = "layer 2 of 3: the image is damaged (the layer has", "layer 2 of 3: the image is damaged (the layer's content has"
	for name, c := range map[string]struct {
		files        images.Entries
		what, digest string
	}{
		"index":                  {edit(nested, `"variant":""},"size"`, `"variant":"" },"size"`), "the index", images.Digest(nested[4].Body)},
		"manifest":               {edit(oci, `"layers":[`, `"layers": [`), "the manifest", images.Digest(oci[3].Body)},
		"configuration":          {edit(oci, "--fast", "--evil"), "the configuration", images.Digest(oci[2].Body)},
		"docker's configuration": {edit(docker, "--fast", "--evil"), "the configuration", images.Digest(docker[3].Body)},
		"layer":                  {edit(oci, "second content", "forged content"), layer, images.Digest(oci[1].Body)},
		"docker's layer":         {edit(docker, "second content", "forged content"), content, images.Digest(docker[1].Body)},
		"layer cut short":        {cut, layer, images.Digest(packed.OCI()[1].Body)},
		"diff_id":                {lying.OCI(), content, wrongID},
		"diff_id, compressed":    {lyingPacked.OCI(), content, wrongID},
	} {
		t.Run(name, func(t *testing.T) {
			for _, readAhead := range []bool{false, true} {
				_, err := read(images.Save(t, c.files.Tar()), readAhead)
				wantError(t, err, c.what, "wrong digest", "instead of "+c.digest)
				if !wholeDigests.MatchString(err.Error()) {
					t.Errorf("a digest is cut short: %v", err)
				}
			}
		})
	}
}

func TestWhatIsNoImageForThisPlatformIsNamed(t *testing.T) {
	t.Parallel()
	oci := sample().OCI()
	noise := make([]byte, 4096)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	packed := images.Compress("gzip", append(oci[:len(oci):len(oci)], images.File("noise", string(noise))).Tar())
	short, unknown := sample(), sample()
	short.DiffIDs = []string{images.Digest("")}
	unknown.DiffIDs = []string{"md5:00", "md5:00", "md5:00"}
	for name, c := range map[string]struct {
		archive []byte
		want    string
	}{
		"architecture":        {sampleFor("linux", "arm64", "").OCI().Tar(), `the image is for linux/arm64, not for linux/amd64; build it with "--platform linux/amd64"`},
		"system":              {sampleFor("windows", "amd64", "").Docker().Tar(), "is for windows/amd64, not for linux/amd64"},
		"control characters":  {sampleFor("linux", "a\nb", "").Docker().Tar(), `linux/a\nb`},
		"empty file":          {nil, "neither an OCI archive"},
		"error page":          {[]byte("<html>404</html>"), "neither an OCI archive"},
		"gzip of no tar":      {images.Compress("gzip", noise), "neither an OCI archive"},
		"another tar":         {images.Entries{images.File("data", "")}.Tar(), "neither an OCI archive"},
		"docker export":       {images.Entries{images.File(".dockerenv", ""), images.File("etc/passwd", "")}.Tar(), `"docker export"`},
		"layout in a folder":  {images.Entries{images.File("app/oci-layout", "")}.Tar(), "lies in a folder"},
		"sif":                 {[]byte("#!/usr/bin/env run-singularity\n\x00SIF_MAGIC\x0001"), ".sif file"},
		"cut in a file":       {oci.Tar()[:1000], "ends too soon"},
		"cut between files":   {oci.Tar()[:512+len(oci[0].Body)], "ends too soon"},
		"cut and compressed":  {packed[:len(packed)-1000], "ends too soon"},
		"no layer":            {oci[1:].Tar(), "it lacks " + fmt.Sprintf("%q", oci[0].Name)},
		"no manifest":         {oci[4:].Tar(), "it lacks " + fmt.Sprintf("%q", oci[3].Name)},
		"no image":            {new(images.Layout).Finish().Tar(), "lists no container image"},
		"bad JSON":            {edit(oci, `"manifests"`, "manifests").Tar(), `the index "index.json" is not valid JSON`},
		"too few diff_ids":    {short.OCI().Tar(), "its manifest has 3 layers, and its configuration 1"},
		"unknown hash":        {unknown.OCI().Tar(), "unsupported hash"},
		"a layer's link loop": {append(slices.Clone(oci), images.Symlink(oci[0].Name, "/../../../"+oci[0].Name)).Tar(), "it lacks"},
		"encrypted": {layoutOf(func(l *images.Layout) []images.Object {
			return []images.Object{l.Add("manifest.v1+json", images.JSON(images.Object{
				"config": l.Add("config.v1+json", "{}"), "layers": []images.Object{l.Add("layer.v1.tar+gzip+encrypted", "")},
			}))}
		}).Tar(), "encrypted"},
		"listed but not saved": {layoutOf(func(l *images.Layout) []images.Object {
			return []images.Object{l.AddIndex(new(images.Layout).AddImage(sample()), l.AddImage(sampleFor("linux", "arm64", "")))}
		}).Tar(), "is for linux/arm64, not"},
		"two images": {layoutOf(func(l *images.Layout) []images.Object {
			return []images.Object{named("app", l.AddImage(sample())), named("db", l.AddImage(sampleFor("linux", "amd64", "")))}
		}).Tar(), "it holds 2 images for linux/amd64 (app, db); save only the one"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Inspect(images.Save(t, c.archive), "amd64")
			wantError(t, err, c.want)
		})
	}
	_, err := Inspect(t.TempDir(), "amd64")
	wantError(t, err, "it is a folder", "tar -cf")
}

func TestLimitsAreExact(t *testing.T) {
	t.Parallel()
	padded := func(name string, count int) []byte {
		files := sample().OCI()
		for len(files) < count {
			files = append(files, images.File(fmt.Sprint(name, len(files)), ""))
		}
		return files.Tar()
	}
	withLayers := func(count int) images.Image {
		return images.Image{Arch: "amd64", Layers: make([]images.Entries, count)}
	}
	for _, c := range []struct {
		limit   int
		archive func(count int) []byte
		want    string
	}{
		{maxLayers, func(count int) []byte { return withLayers(count).OCI().Tar() }, "it has 257 layers, and Allot reads at most 256"},
		{maxLayers, func(count int) []byte { return withLayers(count).Docker().Tar() }, "it has 257 layers"},
		{maxMembers, func(count int) []byte { return padded("x", count) }, "more than 10000 files"},
		{maxMembers, func(count int) []byte { return padded("usr/", count) }, "docker export"},
		{maxJSON, func(count int) []byte {
			files := sample().OCI()
			files[5].Body += strings.Repeat(" ", count-len(files[5].Body))
			return files.Tar()
		}, "at most 2.0 MiB"},
		{maxManifests, func(count int) []byte {
			return layoutOf(func(l *images.Layout) []images.Object {
				inner := l.AddImage(sample())
				for range count - 1 {
					inner = l.AddIndex(inner)
				}
				return []images.Object{inner}
			}).Tar()
		}, "more than 256 images"},
	} {
		_, err := Inspect(images.Save(t, c.archive(c.limit)), "amd64")
		testkit.Check(t, err)
		_, err = Inspect(images.Save(t, c.archive(c.limit+1)), "amd64")
		wantError(t, err, c.want)
	}
}

// The archive ends after the header, so it would be called damaged if the member were read.
func TestABombIsRefusedByItsHeader(t *testing.T) {
	t.Parallel()
	var data bytes.Buffer
	testkit.Check(t, tar.NewWriter(&data).WriteHeader(&tar.Header{Name: "zeros", Size: alwaysDecompressed}))
	_, err := Inspect(images.Save(t, images.Compress("zstd", data.Bytes())), "amd64")
	wantError(t, err, "more than 200 times its size")
}

func TestAnEmptyWordIsNoEntryPoint(t *testing.T) {
	t.Parallel()
	for _, cmd := range [][]string{nil, {"solve"}} {
		if got := (Config{Entrypoint: []string{""}, Cmd: cmd}).Command(true); !slices.Equal(got, cmd) {
			t.Errorf("got %q, want %q", got, cmd)
		}
	}
}

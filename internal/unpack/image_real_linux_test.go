package unpack

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"allot/internal/image"
	"allot/internal/testkit/images"
)

func TestImagesOfRealToolsUnpackAsUmociDoesIt(t *testing.T) {
	t.Parallel()
	config := images.Config{Env: []string{"PATH=/bin", "A=b c"}, Entrypoint: []string{"sh", "-c"}, Cmd: []string{"echo a, b"}, WorkingDir: "/opt"}
	built := images.Build(t, config,
		images.Program("opt/run", "#!/bin/sh"), images.HardLink("opt/again", "opt/run"), images.File("opt/to-folder", "file"),
		images.File("opt/to-file/a/b", "b"), images.File("opt/to-link/old", "old"), images.File("opt/target/kept", "kept"),
		images.File("opt/gone/a/b", "b"), images.Symlink("opt/link-to-folder", "target"), images.File("opt/größe ✓", ""))
	built.AddLayer(func(root string) {
		shell(t, root+"/opt", `rm -r to-folder to-file to-link gone link-to-folder
			mkdir to-folder link-to-folder; echo new | tee to-folder/new link-to-folder/new to-file
			ln -s target to-link; ln run third; chmod 750 target; chmod 1777 ../tmp`)
	})
	want := snapshot(t, built.Unpacked())
	if _, found := want[images.Removed[1:]]; found || want["bin/sh"] != "/bin/busybox" || want["opt/target/kept"] == "" {
		t.Fatalf("umoci has not made the image that was meant: %q", slices.Sorted(maps.Keys(want)))
	}
	for _, format := range []string{images.OCIArchive, images.DockerArchive} {
		archive := built.Archive(format)
		shell(t, filepath.Dir(archive), "gzip -1 --keep app.tar")
		for _, path := range []string{archive, archive + ".gz"} {
			data, err := os.ReadFile(path)
			check(t, err)
			dir, err := unpackImage(t, t.TempDir(), data)
			check(t, err)
			wantTree(t, snapshot(t, filepath.Join(dir, image.RootDir)), want)
			if got, err := image.ReadConfig(dir); err != nil || !reflect.DeepEqual(got, image.Config(config)) {
				t.Errorf("%s: the configuration is %q, %v", format, got, err)
			}
		}
	}
}

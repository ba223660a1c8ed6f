package unpack_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/images"
)

// imageTask prepares a task that fails or waits before its step, so its image needs no program.
func imageTask(h *host, archive images.Entries) *testkit.Slot {
	h.write("env_1", string(archive.Tar()))
	h.fill(h.first, "[[step]]\nimage = 'env.tar'\ncommand = ['true']\n")
	return h.first
}

func (h *host) wantNoImageFiles(s *testkit.Slot) {
	h.t.Helper()
	for _, dir := range []string{h.project, s.Dir} {
		testkit.Check(h.t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if filepath.Base(path) == "rootfs" {
				h.t.Errorf("%s is left", path)
			}
			return err
		}))
	}
}

func TestABadImageFailsTheTaskAndLeavesNothing(t *testing.T) {
	t.Parallel()
	locked := images.Entries{images.Folder("locked"), images.File("locked/shadow", "first content")}
	locked[0].Mode, locked[1].Mode = 0, 0
	for name, c := range map[string]struct {
		archive func(project string) images.Entries
		want    string
	}{
		"a link that leads out": {func(project string) images.Entries {
			return images.Image{Layers: []images.Entries{locked, {images.Symlink("l", project)}, {images.File("l/planted", "")}}}.OCI()
		}, `layer 3 of 3: entry "l/planted": it passes through a link that leads to no folder in the image`},
		"a wrong digest": {func(string) images.Entries {
			files := images.Image{Layers: []images.Entries{locked}}.OCI()
			files[0].Body = strings.Replace(files[0].Body, "first", "other", 1)
			return files
		}, "layer 1 of 1: the image is damaged (the layer has the wrong digest"},
		"another architecture": {func(string) images.Entries { return images.Image{Arch: "s390x"}.Docker() }, "the image is for linux/s390x"},
	} {
		for _, where := range []string{"cache", "slot"} {
			t.Run(name+" in the "+where, func(t *testing.T) {
				h := newHost(t, testkit.Signals, nil)
				s := imageTask(h, c.archive(h.project))
				if where == "slot" {
					testkit.Check(t, os.Mkdir(filepath.Join(h.project, "allot_cache"), 0o555))
				}
				s.Start().Wait()
				if status, message, _ := s.Finish(); status == 0 || !strings.Contains(message, "cannot unpack env.tar: "+c.want) {
					t.Errorf("got status %d and %q, want a failure that says %q", status, message, c.want)
				}
				if h.wantNoImageFiles(s); s.Exists(filepath.Join(h.project, "planted")) {
					t.Error("a layer has written to the project's folder")
				}
			})
		}
	}
}

func TestAnImageWaitsUntilThePreferencesLeaveRoomForAllItsLayers(t *testing.T) {
	h := newHost(t, testkit.Signals, nil)
	layer := func(name string) images.Entries { return images.Entries{images.File(name, strings.Repeat("x", 2*mib))} }
	s := imageTask(h, images.Image{Compression: "gzip", Layers: []images.Entries{layer("a"), layer("b"), layer("c")}}.OCI())
	s.Init.DiskMaxUsedGB = 0.003
	s.Start().Wait()
	if wait := s.Read("boinc_temporary_exit"); !strings.Contains(wait, "need 6.00 MiB") {
		t.Errorf("the wait is %q, want one that names the size of all three layers", wait)
	}
	h.wantNoImageFiles(s)
}

package unpack

import (
	"archive/tar"
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"allot/internal/image"
	"allot/internal/testkit/images"
)

type layers = []images.Entries

// unpackImage leaves out the flush, as extractOnly does.
func unpackImage(t fataler, dir string, archive []byte) (string, error) {
	req := request(t, dir, archive)
	_, err := MeasureImage(req.Archive, runtime.GOARCH) // which must accept whatever can be unpacked
	return req.Into, cmp.Or(extractImageOnly(req, maxEntries), err)
}

func extractImageOnly(req Request, entries int) error {
	req.Image = true
	return extractOnly(req, entries)
}

func oci(all ...images.Entries) []byte { return images.Image{Layers: all}.OCI().Tar() }

func wantTree(t fataler, got, want map[string]string) {
	t.Helper()
	for _, names := range []map[string]string{got, want} {
		for name := range names {
			if got[name] != want[name] {
				t.Fatalf("%s is %.80q, want %.80q", name, got[name], want[name])
			}
		}
	}
}

// listing describes an unpacked image in short: "folder/", "file=content" and "link>target".
func listing(t fataler, dir string) string {
	var names []string
	for name, text := range snapshot(t, filepath.Join(dir, image.RootDir)) {
		switch {
		case strings.HasPrefix(text, "drwx"), strings.HasPrefix(text, "dtrwx"):
			names = append(names, name+"/")
		case strings.HasPrefix(text, "-r"):
			names = append(names, name+"="+strings.SplitN(text, " ", 3)[2])
		default:
			names = append(names, name+">"+text)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// layersOf reads layers that are written as listing writes, with "|" between them, "name+file" for a hard link and "name!" for a device.
func layersOf(text string) (all layers) {
	for layer := range strings.SplitSeq(text, "|") {
		var entries images.Entries
		for word := range strings.FieldsSeq(layer) {
			i := strings.IndexAny(word, "=>+!")
			switch {
			case i < 0 && strings.HasSuffix(word, "/"):
				entries = append(entries, images.Folder(word[:len(word)-1]))
			case i < 0:
				entries = append(entries, images.File(word, ""))
			case !strings.HasSuffix(word[:i], "/"): // the writer refuses such a name
				kind := map[byte]byte{'=': tar.TypeReg, '>': tar.TypeSymlink, '+': tar.TypeLink, '!': tar.TypeChar}[word[i]]
				entries = append(entries, images.Entry{Kind: kind, Name: word[:i], Body: word[i+1:], Mode: 0o644})
			}
		}
		all = append(all, entries)
	}
	return all
}

func TestLayersAreFlattened(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ layers, want string }{
		"no entries":                    {"|", ""},
		"spellings of a name":           {"/ ./ /a=1 ./b=2 //c/./d=3", "a=1 b=2 c/ c/d=3"},
		"a later file wins":             {"d/a=1 d/b=1 | d/ d/a=2", "d/ d/a=2 d/b=1"},
		"whiteouts":                     {"a=1 d/e/f=1 k=1 | .wh.a .wh.d .wh.absent no/.wh.x k/.wh.x", "k=1"},
		"a name comes back":             {"d/a=1 | .wh.d | d/b=3", "d/ d/b=3"},
		"a whiteout first":              {"d/a=1 f=1 | .wh.d .wh.f d/b=2 f=2", "d/ d/b=2 f=2"},
		"a whiteout last":               {"d/a=1 f=1 | d/b=2 f=2 .wh.d .wh.f", "d/ d/b=2 f=2"},
		"opaque first":                  {"d/a=1 d/e/a=1 k=1 | d/.wh..wh..opq d/e/b=2", "d/ d/e/ d/e/b=2 k=1"},
		"opaque last":                   {"d/a=1 d/e/a=1 k=1 | d/e/b=2 d/.wh..wh..opq", "d/ d/e/ d/e/b=2 k=1"},
		"an opaque root":                {"a=1 | b=2 .wh..wh..opq", "b=2"},
		"opaque over a link":            {"t/a=1 d>t | d/.wh..wh..opq d/", "d/ t/ t/a=1"},
		"a whiteout of a link":          {"t/a=1 l>t | .wh.l", "t/ t/a=1"},
		"folder to file and back":       {"d/e/a=1 | d=2 | d/ d/e/b=3", "d/ d/e/ d/e/b=3"},
		"file to implied folder":        {"d=1 | d/a=2", "d/ d/a=2"},
		"link to folder":                {"t/a=1 d>t | d/ d/b=2", "d/ d/b=2 t/ t/a=1"},
		"folder to link, and whiteouts": {"t/a=1 d/a=1 e/a=1 | d>t d/.wh.a e>/dev/null e/.wh.a", "d>t e>/dev/null t/ t/a=1"},
		"a file over a link":            {"t=1 l>t | l=2", "l=2 t=1"},
		"any target is kept":            {"a>/etc/passwd b>../../..", "a>/etc/passwd b>../../.."},
		"through a relative link":       {"usr/lib/a=1 usr/x/l>../lib | usr/x/l/b=2 usr/x/l/.wh.a", "usr/ usr/lib/ usr/lib/b=2 usr/x/ usr/x/l>../lib"},
		"through an absolute link":      {"run/ var/run>/run | var/run/d/a=2", "run/ run/d/ run/d/a=2 var/ var/run>/run"},
		"hard links across layers":      {"a=1 | b+/a b+b | a=3 | c+./b .wh.b", "a=3 c=1"},
		"a hard link to a link":         {"l>/etc/passwd | h+l", "h>/etc/passwd l>/etc/passwd"},
		"a whiteout in a dangling link": {"a=1 l>/nowhere f>a | l/.wh.a l/d/.wh.a f/.wh.a", "a=1 f>a l>/nowhere"},
		"through a hard link to a link": {"d/ l>d h+l | h/a=1", "d/ d/a=1 h>d l>d"},
		"AUFS's own files":              {".wh..wh.aufs .wh..wh.plnk/ .wh..wh.plnk/1.2=1 a+.wh..wh.plnk/1.2 | .wh..wh.plnk/ .wh..wh.plnk/1.2=2 b+.wh..wh.plnk/1.2", "a=1 b=2"},
		"devices":                       {"dev/a=1 | dev/a! dev/b! dev/c+dev/b | dev/b=3", "dev/ dev/b=3"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, err := unpackImage(t, t.TempDir(), oci(layersOf(c.layers)...))
			check(t, err)
			if got := listing(t, dir); got != c.want {
				t.Errorf("%q gives %q, want %q", c.layers, got, c.want)
			}
		})
	}
}

func TestModesInAnImageLetTheOwnerReadAndDelete(t *testing.T) {
	t.Parallel()
	entry := func(kind byte, name string, mode int64) images.Entry {
		return images.Entry{Kind: kind, Name: name, Mode: mode}
	}
	dir, err := unpackImage(t, t.TempDir(), oci(images.Entries{
		entry(tar.TypeDir, "./", 0), entry(tar.TypeReg, "shadow", 0), entry(tar.TypeReg, "su", 0o6755), entry(tar.TypeReg, "implied/run", 0o111),
		entry(tar.TypeDir, "proc/", 0o555), entry(tar.TypeDir, "tmp/", 0o1777), entry(tar.TypeDir, "mail/", 0o2070),
	}))
	check(t, err)
	for name, want := range map[string]fs.FileMode{
		".": 0o755, "shadow": 0o400, "su": 0o755, "implied": 0o755, "implied/run": 0o511, "proc": 0o755, "tmp": fs.ModeSticky | 0o777, "mail": 0o770,
	} {
		info, err := os.Lstat(filepath.Join(dir, image.RootDir, name))
		check(t, err)
		if got := info.Mode() &^ fs.ModeDir; got != want || name != "." && !info.ModTime().Equal(images.Modified) {
			t.Errorf("%s has mode %v and time %v, want %v and %v", name, got, info.ModTime(), want, images.Modified)
		}
	}
}

func TestLimitsHoldForAllLayersTogether(t *testing.T) {
	t.Parallel()
	big := images.File("big", strings.Repeat("x", 10_000))
	req := request(t, t.TempDir(), oci(images.Entries{big}, images.Entries{images.HardLink("again", "/big")}, images.Entries{big}))
	size, err := MeasureImage(req.Archive, runtime.GOARCH)
	if check(t, err); size < 30_000 || size > 31_000 {
		t.Fatalf("it measures %d bytes, want three times the file and a configuration", size)
	}
	req.MaxBytes = size
	check(t, extractImageOnly(req, 4))
	req.Into += "2"
	wantError(t, extractImageOnly(req, 3), "layer 3 of 3", "more than 3 entries")
	req.Into, req.MaxBytes = req.Into+"3", size-1
	wantError(t, extractImageOnly(req, 4), "raise rsc_disk_bound")

	deep := request(t, t.TempDir(), oci(layersOf("a/b/c/d/e/f")...))
	wantError(t, extractImageOnly(deep, 4), "more than 4 entries")
}

func TestImageInTheSlotStartsAfresh(t *testing.T) {
	outside := t.TempDir()
	t.Chdir(t.TempDir())
	req := request(t, t.TempDir(), oci(layersOf("init_data.xml=1 allot_state.json=1 job.toml=1 | d/a=2")...))
	req.Image, req.Into, req.ProgressFile = true, "allot_image_0", "progress"
	for _, left := range []string{
		"ln -s " + outside + " allot_image_0",
		"ln -s . allot_image_0",
		"mkdir allot_image_0; ln -s " + outside + " allot_image_0/rootfs; ln -s " + outside + "/x allot_image_0/config.json",
		"mkdir -p allot_image_0/rootfs/d/a; touch allot_image_0/rootfs/stale",
	} {
		shell(t, ".", "rm -rf allot_image_0; "+left)
		check(t, Run(req))
		if got, want := listing(t, req.Into), "allot_state.json=1 d/ d/a=2 init_data.xml=1 job.toml=1"; got != want {
			t.Errorf("after %q the image has %q, want %q", left, got, want)
		}
		if slot, _ := os.ReadDir("."); len(snapshot(t, outside)) > 0 || len(slot) != 2 {
			t.Errorf("after %q the slot has %v, and the link's target %v", left, slot, snapshot(t, outside))
		}
	}
	wantContent(t, "progress", "1000000/1000000\n")

	check(t, os.WriteFile(req.Archive, oci(layersOf("a=1 | ../b=2")...), 0o644))
	wantError(t, Run(req), "cannot unpack env: layer 2 of 2")
	if _, err := os.Lstat(req.Into); err == nil {
		t.Error("a refused image has left its folder")
	}
}

func TestOneFileIsCachedApartAsAnImageAndAsAnArchive(t *testing.T) {
	dir := t.TempDir()
	req := request(t, dir, oci(layersOf("a=1")...))
	req.CacheDir = filepath.Join(dir, "cache")
	for _, name := range []string{"index.json", image.RootDir + "/a"} {
		req.Image = name != "index.json"
		check(t, Run(req))
		held, _ := Cached(req)
		if held == nil {
			t.Fatal("the cache has no entry")
		}
		defer held.Release()
		_, err := os.Stat(filepath.Join(held.Dir, name))
		check(t, err)
	}
}

func TestWhatIsNoFileGetsAnImagesRemedy(t *testing.T) {
	dir := t.TempDir()
	shell(t, dir, "touch empty; mkdir folder")
	for name, want := range map[string]string{"empty": "docker save", "folder": "pack an OCI layout", "ubuntu": "Allot uses no registry"} {
		wantError(t, Run(Request{Archive: filepath.Join(dir, name), Image: true, CacheDir: filepath.Join(dir, "cache")}), want)
	}
}

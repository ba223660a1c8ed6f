package images

import (
	"archive/tar"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// The formats of an archive, by skopeo's names for them.
const (
	OCIArchive    = "oci-archive"
	DockerArchive = "docker-archive"
)

// The lowest layer of every built image has these two files, and the next one removes the first.
const (
	Removed = "/etc/removed"
	Kept    = "/etc/kept" // holds "kept\n"
)

// Built is an image that umoci has made.
type Built struct {
	t        testing.TB
	dir      string
	settings []string // for "umoci config"
}

// BusyBox returns the path of a static BusyBox.
func BusyBox(t testing.TB) string {
	t.Helper()
	cache, _ := os.UserCacheDir()
	found, _ := filepath.Glob(cache + "/allot/busybox/bin/busybox")
	if found == nil { // its place since Debian 13
		found, _ = filepath.Glob(cache + "/allot/busybox/usr/bin/busybox")
	}
	testkit.Need(t, found != nil, "run scripts/test --install for BusyBox")
	return found[0]
}

// Build makes an image with umoci. Its first layer has BusyBox and all its commands in /bin, its second a whiteout,
// and a third the extra files, folders and links. PATH is /bin unless the configuration sets it.
func Build(t testing.TB, config Config, extra ...Entry) *Built {
	t.Helper()
	testkit.Heavy(t, "it needs umoci and skopeo")
	for _, tool := range []string{"umoci", "skopeo"} {
		_, err := exec.LookPath(tool)
		testkit.Need(t, err == nil, "install "+tool)
	}
	b := &Built{t: t, dir: testkit.TempDir(t)}
	busybox, err := os.ReadFile(BusyBox(t))
	testkit.Check(t, err)
	base := Entries{Program("bin/busybox", string(busybox)), File(Removed, "removed\n"), File(Kept, "kept\n"), Folder("tmp")}
	for command := range strings.FieldsSeq(b.run(BusyBox(t), "--list")) {
		if command != "busybox" {
			base = append(base, Symlink("bin/"+command, "/bin/busybox"))
		}
	}
	b.run("umoci", "init", "--layout", "layout")
	b.run("umoci", "new", "--image", "layout:app")
	b.run("umoci", "unpack", "--rootless", "--image", "layout:app", "bundle")
	b.AddLayer(func(root string) { b.place(root, base) })
	b.AddLayer(func(root string) { testkit.Check(t, os.Remove(root+Removed)) })
	if len(extra) > 0 {
		b.AddLayer(func(root string) { b.place(root, extra) })
	}
	b.configure(config)
	return b
}

// AddLayer lets change edit the image's files, and has umoci make a layer of the difference.
func (b *Built) AddLayer(change func(root string)) {
	b.t.Helper()
	change(filepath.Join(b.dir, "bundle/rootfs"))
	b.run("umoci", "repack", "--refresh-bundle", "--image", "layout:app", "bundle")
}

func (b *Built) place(root string, entries Entries) {
	b.t.Helper()
	for _, e := range entries {
		path := filepath.Join(root, e.Name)
		testkit.Check(b.t, os.MkdirAll(filepath.Dir(path), 0o755))
		switch e.Kind {
		case tar.TypeDir:
			testkit.Check(b.t, os.MkdirAll(path, fs.FileMode(e.Mode)))
		case tar.TypeSymlink:
			testkit.Check(b.t, os.Symlink(e.Body, path))
		case tar.TypeLink:
			testkit.Check(b.t, os.Link(filepath.Join(root, e.Body), path))
		default:
			_ = os.Remove(path) // it may be one of BusyBox's links, which lead to the host's /bin
			testkit.Check(b.t, os.WriteFile(path, []byte(e.Body), fs.FileMode(e.Mode)))
		}
	}
}

func (b *Built) configure(config Config) {
	b.settings = []string{"--config.env=PATH=/bin", "--config.workingdir=" + config.WorkingDir, "--config.stopsignal=" + config.StopSignal}
	for key, values := range map[string][]string{"env": config.Env, "entrypoint": config.Entrypoint, "cmd": config.Cmd} {
		for _, value := range values {
			b.settings = append(b.settings, "--config."+key+"="+value)
		}
	}
}

// Archive has skopeo write the image to a file that any user can read, and returns its path.
func (b *Built) Archive(format string) string {
	b.t.Helper()
	// The settings come last, as each new layer starts again from the configuration that the bundle has.
	b.run("umoci", append([]string{"config", "--image", "layout:app", "--tag", "done"}, b.settings...)...)
	path := filepath.Join(testkit.TempDir(b.t), "app.tar")
	// With a policy of its own, skopeo needs no file in /etc.
	testkit.Check(b.t, os.WriteFile(b.dir+"/policy.json", []byte(`{"default": [{"type": "insecureAcceptAnything"}]}`), 0o644))
	b.run("skopeo", "--policy", "policy.json", "--tmpdir", b.dir, "copy", "--quiet", "oci:layout:done", format+":"+path+":app:latest")
	testkit.Check(b.t, os.Chmod(path, 0o644))
	return path
}

// Unpacked has umoci unpack the image, and returns its root folder.
func (b *Built) Unpacked() string {
	b.t.Helper()
	bundle := filepath.Join(testkit.TempDir(b.t), "bundle")
	b.run("umoci", "unpack", "--rootless", "--image", "layout:app", bundle)
	return filepath.Join(bundle, "rootfs")
}

func (b *Built) run(program string, args ...string) string {
	b.t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = b.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

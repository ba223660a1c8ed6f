package images

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// Config is what an image says about how its programs start.
type Config struct {
	Env, Entrypoint, Cmd []string
	WorkingDir           string
	StopSignal           string
}

// Image describes an image to write in pure Go.
type Image struct {
	Layers      []Entries
	Config      Config
	OS, Arch    string // by default Linux, and this computer's
	Variant     string
	Compression string   // of the layers: see Compress
	DiffIDs     []string // by default the right ones
}

// Object is a JSON object.
type Object = map[string]any

// Write saves the image as an OCI archive, and returns its path.
func (im Image) Write(t testing.TB) string { return Save(t, im.OCI().Tar()) }

// Save writes an archive to a file that any user can read, and returns its path.
func Save(t testing.TB, archive []byte) string {
	t.Helper()
	path := filepath.Join(testkit.TempDir(t), "app.tar")
	testkit.Check(t, os.WriteFile(path, archive, 0o644))
	return path
}

// OCI returns the files of an OCI layout: the layers, the configuration, the manifest, oci-layout and index.json.
func (im Image) OCI() Entries {
	var layout Layout
	return layout.Finish(layout.AddImage(im))
}

// Docker returns the files that "docker save" wrote before version 25: the layers, the configuration and manifest.json.
// A repeated layer is a symlink.
func (im Image) Docker() (files Entries) {
	var names, bodies []string
	for i, layer := range im.Layers {
		name, body := hex(fmt.Sprint("id ", i))+"/layer.tar", string(Compress(im.Compression, layer.Tar()))
		if first := slices.Index(bodies, body); first >= 0 {
			files = append(files, Symlink(name, "../"+names[first]))
		} else {
			files = append(files, File(name, body))
		}
		names, bodies = append(names, name), append(bodies, body)
	}
	config := im.configText()
	list := []Object{{"Config": hex(config) + ".json", "RepoTags": []string{"app:latest"}, "Layers": names}}
	return append(files, File(hex(config)+".json", config), File("manifest.json", JSON(list)))
}

func (im Image) platform() Object {
	return Object{"os": cmp.Or(im.OS, "linux"), "architecture": cmp.Or(im.Arch, runtime.GOARCH), "variant": im.Variant}
}

func (im Image) configText() string {
	if im.DiffIDs == nil {
		for _, layer := range im.Layers {
			im.DiffIDs = append(im.DiffIDs, Digest(string(layer.Tar())))
		}
	}
	config := im.platform()
	config["config"], config["rootfs"] = im.Config, Object{"type": "layers", "diff_ids": im.DiffIDs}
	return JSON(config)
}

// Layout builds an OCI layout with any number of images. Each Add method returns a descriptor.
type Layout struct{ files Entries }

// Add stores a blob. The kind is the end of an OCI media type, such as "manifest.v1+json".
func (l *Layout) Add(kind, body string) Object {
	if file := File("blobs/sha256/"+hex(body), body); !slices.Contains(l.files, file) {
		l.files = append(l.files, file)
	}
	return Object{"mediaType": "application/vnd.oci.image." + kind, "digest": Digest(body), "size": len(body)}
}

// AddImage stores an image.
func (l *Layout) AddImage(im Image) Object {
	var layers []Object
	for _, layer := range im.Layers {
		layers = append(layers, l.Add(strings.TrimSuffix("layer.v1.tar+"+im.Compression, "+"), string(Compress(im.Compression, layer.Tar()))))
	}
	manifest := l.Add("manifest.v1+json", JSON(Object{"schemaVersion": 2, "config": l.Add("config.v1+json", im.configText()), "layers": layers}))
	manifest["platform"] = im.platform()
	return manifest
}

// AddIndex stores an index of images or other indexes.
func (l *Layout) AddIndex(manifests ...Object) Object {
	return l.Add("index.v1+json", index(manifests))
}

// Finish returns all files, with an index.json that lists these images or indexes.
func (l *Layout) Finish(manifests ...Object) Entries {
	return slices.Concat(l.files, Entries{File("oci-layout", `{"imageLayoutVersion":"1.0.0"}`), File("index.json", index(manifests))})
}

func index(manifests []Object) string {
	return JSON(Object{"schemaVersion": 2, "manifests": manifests})
}

// JSON returns a value's JSON text.
func JSON(value any) string {
	text, err := json.Marshal(value)
	check(err)
	return string(text)
}

// Digest returns "sha256:" and the hash of a text.
func Digest(text string) string { return "sha256:" + hex(text) }

func hex(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

package image

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const ociIndex, dockerIndex = "index.json", "manifest.json"

var errTooManyManifests = fmt.Errorf("it lists more than %d images; save only the one that the job uses", maxManifests)

// candidate is one of the images in an archive.
type candidate struct {
	name     string // may be empty
	platform v1.Platform
	config   *configFile // nil if an index says that the image is for another platform
	layers   []blob
}

// configFile has only what Allot uses of a configuration, so that an oddity elsewhere, such as an empty date, does no harm.
type configFile struct {
	OS, Architecture, Variant string

	RootFS v1.RootFS
	Config Config
}

// catalog finds the images in an archive.
type catalog struct {
	archive *archive
	arch    string
	images  []candidate

	listed  int
	seen    map[string]bool // an image with two tags is listed twice
	missing error           // for the first manifest that an index lists and the archive lacks
}

func listImages(a *archive, arch string) ([]candidate, error) {
	c := &catalog{archive: a, arch: arch, seen: map[string]bool{}}
	var err error
	if a.has(ociIndex) {
		err = c.addIndex(blob{name: ociIndex}, "")
	}
	// Docker 25 and later write both lists, and some versions leave the index empty for an image with no tag.
	if err == nil && c.listed == 0 && a.has(dockerIndex) {
		err = c.addDockerImages()
	}
	switch {
	case err != nil || len(c.images) > 0:
		return c.images, err
	case c.missing != nil:
		return nil, c.missing
	case a.has(ociIndex) || a.has(dockerIndex):
		return nil, errors.New("it lists no container image; " + saveIt)
	case a.looksLikeRoot():
		return nil, errRootFS
	}
	for name := range a.members {
		if strings.HasSuffix(name, "/oci-layout") {
			return nil, errors.New(`its OCI layout lies in a folder, not at the top; pack it with "tar -cf app.tar -C FOLDER ."`)
		}
	}
	return nil, errNoImage
}

func (c *catalog) isNew(name string) bool {
	defer func() { c.seen[name] = true }()
	return !c.seen[name]
}

func (c *catalog) addIndex(file blob, name string) error {
	index, err := readJSON(c.archive, file, "the index", v1.ParseIndexManifest)
	if err != nil {
		return err
	}
	if c.listed += len(index.Manifests); c.listed > maxManifests {
		return errTooManyManifests
	}
	for _, d := range index.Manifests {
		if err := c.addListed(d, name); err != nil {
			return err
		}
	}
	return nil
}

func (c *catalog) addListed(d v1.Descriptor, name string) error {
	for _, key := range []string{"org.opencontainers.image.ref.name", "io.containerd.image.name"} {
		if given := d.Annotations[key]; given != "" {
			name = given
		}
	}
	file := blobOf(d)
	_, missing := c.archive.find(file.name)
	switch {
	case d.Platform != nil && d.Platform.OS == "unknown", !c.isNew(file.name): // BuildKit marks its attestations so
	case missing != nil: // Docker lists every platform, and saves those that it has pulled
		if c.missing == nil {
			c.missing = missing
		}
	case d.MediaType.IsIndex():
		return c.addIndex(file, name)
	case d.Platform != nil && d.Platform.OS != "" && !runsOn(*d.Platform, c.arch):
		c.images = append(c.images, candidate{name: name, platform: *d.Platform})
	case d.MediaType.IsImage():
		return c.addManifest(file, name, d.Platform)
	}
	return nil
}

func (c *catalog) addManifest(file blob, name string, listedFor *v1.Platform) error {
	manifest, err := readJSON(c.archive, file, "the manifest", v1.ParseManifest)
	if err != nil || !manifest.Config.MediaType.IsConfig() { // such as a signature
		return err
	}
	if len(manifest.Layers) > maxLayers {
		return tooManyLayers(len(manifest.Layers))
	}
	image := candidate{name: name}
	for _, layer := range manifest.Layers {
		switch kind := string(layer.MediaType); {
		case strings.HasSuffix(kind, "+encrypted"):
			return errors.New("its layers are encrypted; save the image without encryption")
		case strings.HasSuffix(kind, "json"): // an attestation or a signature that passes for an image
			return nil
		}
		image.layers = append(image.layers, blobOf(layer))
	}
	if listedFor != nil {
		image.platform.Variant = listedFor.Variant
	}
	return c.add(image, blobOf(manifest.Config))
}

// dockerImage is an item of manifest.json. go-containerregistry declares it in a package that would bring
// its registry names along, and whose reader neither bounds a JSON file nor checks a digest.
type dockerImage struct {
	Config   string
	RepoTags []string
	Layers   []string
}

func (c *catalog) addDockerImages() error {
	list, err := readJSON(c.archive, blob{name: dockerIndex}, "the list of images", decode[[]dockerImage])
	if err != nil {
		return err
	} else if len(list) > maxManifests {
		return errTooManyManifests
	}
	for _, item := range list {
		if len(item.Layers) > maxLayers {
			return tooManyLayers(len(item.Layers))
		} else if !c.isNew(item.Config) {
			continue
		}
		var image candidate
		if len(item.RepoTags) > 0 {
			image.name = item.RepoTags[0]
		}
		for _, name := range item.Layers {
			image.layers = append(image.layers, blobNamed(name))
		}
		if err := c.add(image, blobNamed(item.Config)); err != nil {
			return err
		}
	}
	return nil
}

func tooManyLayers(count int) error {
	return fmt.Errorf("it has %d layers, and Allot reads at most %d; build it with fewer steps, or squash it", count, maxLayers)
}

func (c *catalog) add(image candidate, file blob) error {
	config, err := readJSON(c.archive, file, "the configuration", decode[configFile])
	if err != nil {
		return err
	}
	image.config = &config
	image.platform.OS, image.platform.Architecture = config.OS, config.Architecture
	if config.Variant != "" {
		image.platform.Variant = config.Variant
	}
	c.images = append(c.images, image)
	return nil
}

func decode[T any](in io.Reader) (value T, err error) {
	err = json.NewDecoder(in).Decode(&value)
	return value, err
}

// readJSON checks a file's size and digest before it parses it.
func readJSON[T any](a *archive, file blob, what string, parse func(io.Reader) (T, error)) (value T, err error) {
	m, err := a.find(file.name)
	if err != nil {
		return value, err
	}
	what = fmt.Sprintf("%s %.200q", what, file.name)
	if m.size > maxJSON {
		return value, fmt.Errorf("%s has %s, and Allot reads at most %s; build the image with fewer labels and a shorter history",
			what, humanize.IBytes(uint64(m.size)), humanize.IBytes(maxJSON))
	}
	in, err := a.read(m)
	if err != nil {
		return value, err
	}
	sum := newDigester(file.digest)
	data, err := io.ReadAll(io.TeeReader(in, sum))
	if err != nil {
		return value, damaged(err)
	} else if err := sum.check(what); err != nil {
		return value, err
	}
	// An editor may add a byte order mark. A decoder would stop after the first value, whatever follows it.
	if data = bytes.TrimPrefix(data, []byte("\ufeff")); !json.Valid(data) {
		return value, damaged(fmt.Errorf("%s is not valid JSON", what))
	}
	if value, err = parse(bytes.NewReader(data)); err != nil {
		return value, damaged(fmt.Errorf("cannot parse %s: %.200q", what, err.Error()))
	}
	return value, nil
}

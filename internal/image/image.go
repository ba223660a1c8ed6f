package image

import (
	"fmt"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Info is what can be said of an image without reading its layers.
type Info struct {
	Config     Config
	Layers     int
	PackedSize int64 // of the layers as the archive stores them, in bytes

	Passes   int    // about how many times unpacking decompresses the archive; 0 unless that is compressed as a whole
	NewerCPU string // a variant such as "amd64/v3", if the image needs more than the architecture's first processors have
}

// Image is an open archive, and the image in it that was chosen.
type Image struct {
	Info
	archive *archive
	layers  []layer
}

type layer struct {
	member
	digest v1.Hash // of what is stored; may be unknown
	diffID v1.Hash // of the plain tar
}

// Inspect describes an archive's image for Linux on an architecture, named as in GOARCH. It unpacks no layer, but it
// must read through an archive that is compressed as a whole. Its error gives a cause and a remedy, and does not name the file.
func Inspect(path, arch string) (Info, error) {
	image, err := Open(path, arch)
	if err != nil {
		return Info{}, err
	}
	image.Close()
	return image.Info, nil
}

// Open is like Inspect, and keeps the archive open for Walk.
func Open(path, arch string) (*Image, error) {
	a, err := openArchive(path)
	if err != nil {
		return nil, err
	}
	image := &Image{archive: a}
	if err := image.load(arch); err != nil {
		a.close()
		return nil, err
	}
	return image, nil
}

// Close closes the archive.
func (im *Image) Close() { im.archive.close() }

func (im *Image) load(arch string) error {
	images, err := listImages(im.archive, arch)
	if err != nil {
		return err
	}
	chosen, err := choose(images, arch)
	if err != nil {
		return err
	}
	diffIDs := chosen.config.RootFS.DiffIDs
	if len(diffIDs) != len(chosen.layers) {
		return damaged(fmt.Errorf("its manifest has %d layers, and its configuration %d", len(chosen.layers), len(diffIDs)))
	}
	for i, file := range chosen.layers {
		m, err := im.archive.find(file.name)
		if err != nil {
			return err
		} else if diffIDs[i].Hex == "" {
			return damaged(fmt.Errorf("its configuration has no digest for layer %d", i+1))
		}
		im.layers = append(im.layers, layer{m, file.digest, diffIDs[i]})
		im.PackedSize += m.size
	}
	im.Config, im.Layers, im.Passes = chosen.config.Config, len(im.layers), im.archive.passes(im.layers)
	if needsNewerCPU(chosen) {
		im.NewerCPU = fmt.Sprintf("%s/%.20s", arch, chosen.platform.Variant)
	}
	return nil
}

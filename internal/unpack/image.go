package unpack

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"allot/internal/decompress"
	"allot/internal/image"
)

// extractImage flattens an image's layers into image.RootDir, and writes image.ConfigFile once every digest has been checked.
func extractImage(archive string, out *tree, threads int, bound limits, progress *phase) error {
	in, err := image.Open(archive, runtime.GOARCH)
	if err != nil {
		return err
	}
	defer in.Close()
	config, err := admitConfig(in, &bound)
	if err != nil {
		return err
	}
	if err := out.folder(item{name: image.RootDir, mode: impliedMode, hasMode: true}); err != nil {
		return err
	}
	root, err := openTree(filepath.Join(out.root.Name(), image.RootDir), out.flush, nil, out.remarks)
	if err != nil {
		return err
	}
	defer root.close()
	buffer := make([]byte, decompress.BufferSize)
	layers := newFlattener(imageOnDisk{root, buffer}, &bound)
	progress.total = in.PackedSize
	if err := in.Walk(progress, threads > 1, layers.apply); err != nil {
		return err
	}
	if err := layers.finish(); err != nil {
		return err
	}
	if err := root.setFolderTimes(); err != nil {
		return err
	}
	file, err := out.create(item{name: image.ConfigFile, mode: 0o644, hasMode: true, modified: time.Now()})
	if err != nil {
		return err
	}
	return file.fill(strings.NewReader(config), buffer)
}

// admitConfig returns the text of image.ConfigFile, and counts it.
func admitConfig(in *image.Image, bound *limits) (string, error) {
	text, err := json.Marshal(in.Config)
	if err != nil {
		return "", err
	}
	return string(text), bound.admit(uint64(len(text)))
}

// imageIntoSlot needs no guard, since the whole folder is Allot's own and new. An earlier try cannot be
// continued: layers must be applied from the lowest, and what it left has passed no check of a digest.
func (req Request) imageIntoSlot(bound limits, progress *meter) error {
	slot, err := os.OpenRoot(".")
	if err != nil {
		return err
	}
	defer slot.Close()
	if err := slot.RemoveAll(req.Into); err != nil { // of a symlink, this removes only the link
		return err
	}
	if err := slot.Mkdir(req.Into, 0o777); err != nil {
		return err
	}
	if err = req.fill(req.Into, bound, 0, progress); err != nil {
		_ = slot.RemoveAll(req.Into)
	}
	return err
}

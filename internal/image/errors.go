package image

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/dustin/go-humanize"

	"allot/internal/decompress"
)

const saveIt = `save the image with "docker save -o app.tar NAME" or "podman save -o app.tar NAME"`

var (
	errNoImage = errors.New(`it is neither an OCI archive nor one from "docker save"; ` + saveIt)
	errRootFS  = errors.New(`it holds a container's files, as "docker export" writes them, and no image; ` + saveIt)
	errFolder  = errors.New(`it is a folder, and an image is sent as one file; pack an OCI layout with "tar -cf app.tar -C FOLDER ."`)
	errSIF     = errors.New("it is an Apptainer (Singularity) .sif file, which Allot cannot read; build an OCI image, and " + saveIt)
)

// damaged explains an error from reading an archive. A fault of the disk explains itself.
func damaged(err error) error {
	var disk *fs.PathError
	switch {
	case err == nil || errors.As(err, &disk):
		return err
	case decompress.NeedsLargeWindow(err):
		return fmt.Errorf("decompressing it needs more than %s of memory; compress it with a smaller window or dictionary", humanize.IBytes(decompress.MaxWindow))
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("it ends too soon")
	}
	return fmt.Errorf("the image is damaged (%w); fetch or save it again", err)
}

package image

import (
	"errors"
	"fmt"
	"io/fs"

	"allot/internal/decompress"
)

const saveIt = `save the image with "docker save -o app.tar NAME" or "podman save -o app.tar NAME"`

var (
	errNoFile  = fmt.Errorf("the %w, and Allot uses no registry; correct the name, or %s", fs.ErrNotExist, saveIt)
	errNoImage = errors.New(`it is neither an OCI archive nor one from "docker save"; ` + saveIt)
	errRootFS  = errors.New(`it holds a container's files, as "docker export" writes them, and no image; ` + saveIt)
	errFolder  = errors.New(`it is a folder, and an image is sent as one file; pack an OCI layout with "tar -cf app.tar -C FOLDER ."`)
	errSIF     = errors.New("it is an Apptainer (Singularity) .sif file, which Allot cannot read; build an OCI image, and " + saveIt)
)

func damaged(err error) error { return decompress.Damaged(err, "the image", "fetch or save it again") }

package unpack

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/dustin/go-humanize"

	"allot/internal/decompress"
)

const bufferSize = 256 << 10

var errUnknownFormat = errors.New("it is not a zip, tar, tar.gz, tar.xz, tar.bz2 or tar.zst archive; check that the right file was sent, and all of it")

// source is an open archive.
type source struct {
	*os.File
	size int64
	head []byte
	tar  decompress.Opener // nil for what is no tar, and so may be a zip
}

// openSource tells an archive's format by its content.
func openSource(path string) (*source, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // opening a pipe would wait for ever
		return nil, errors.New("it is a folder, a pipe or a device; name an archive file")
	case info.Size() == 0:
		return nil, errUnknownFormat
	}
	s := &source{size: info.Size(), head: make([]byte, decompress.HeadSize)}
	if s.File, err = os.Open(path); err != nil {
		return nil, err
	}
	if _, err := s.ReadAt(s.head, 0); err != nil && err != io.EOF {
		_ = s.Close()
		return nil, err
	}
	s.tar = decompress.ForTar(s.head)
	return s, nil
}

// zipEntries reads the index, by which alone a zip is told: it may follow a self-extracting program.
func (s *source) zipEntries(bound limits) ([]*zip.File, error) {
	entries, err := readZipIndex(s.File, s.size, bound)
	if errors.Is(err, errNoZipIndex) && !bytes.HasPrefix(s.head, []byte("PK")) {
		return nil, errUnknownFormat
	}
	return entries, err
}

// extract unpacks an archive into a tree.
func extract(archive string, out *tree, threads int, bound limits, progress *phase) error {
	in, err := openSource(archive)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	if in.tar != nil {
		progress.total = in.size
		err = extractTar(io.TeeReader(in, progress), in.tar, out, threads, bound)
	} else {
		err = extractZip(in, out, threads, bound, progress)
	}
	if err = cmp.Or(err, out.guard.finish()); err != nil { // also after a failure, so that no harmful link is left
		return err
	}
	return out.setFolderTimes()
}

// damaged explains an error from reading an archive. A fault of the disk, or
// a format that we do not read, explains itself.
func damaged(err error) error {
	var disk *fs.PathError
	switch {
	case err == nil || errors.As(err, &disk):
		return err
	case decompress.NeedsLargeWindow(err):
		return fmt.Errorf("decompressing it needs more than %s of memory; compress it with a smaller window or dictionary", humanize.IBytes(decompress.MaxWindow))
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the archive is damaged (it ends too soon); fetch or pack it again")
	}
	return fmt.Errorf("the archive is damaged (%w); fetch or pack it again", err)
}

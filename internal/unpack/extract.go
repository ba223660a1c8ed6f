package unpack

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"

	"allot/internal/decompress"
)

var errUnknownFormat = errors.New("it is not a zip, tar, tar.gz, tar.xz, tar.bz2 or tar.zst archive; check that the right file was sent, and all of it")

// source is an open archive.
type source struct {
	*os.File
	size int64
	head []byte
	tar  decompress.Opener // nil for what is no tar, and so may be a zip
}

// fileSize returns the size of an archive. Without reading it, it refuses what cannot be one.
func fileSize(path string) (int64, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return 0, err
	case !info.Mode().IsRegular(): // opening a pipe would wait for ever
		return 0, errors.New("it is a folder, a pipe or a device; name an archive file")
	case info.Size() == 0:
		return 0, errUnknownFormat
	}
	return info.Size(), nil
}

// openSource tells an archive's format by its content.
func openSource(path string) (*source, error) {
	size, err := fileSize(path)
	if err != nil {
		return nil, err
	}
	s := &source{size: size, head: make([]byte, decompress.HeadSize)}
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

func damaged(err error) error {
	return decompress.Damaged(err, "the archive", "fetch or pack it again")
}

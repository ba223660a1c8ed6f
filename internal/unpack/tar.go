package unpack

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"allot/internal/decompress"
)

// GNU tar's incremental form of a folder, and its volume label.
const typeGNUDumpDir, typeGNULabel = 'D', 'V'

func extractTar(file io.Reader, open decompress.Opener, out *tree, threads int, bound limits) error {
	stream, err := open(bufio.NewReaderSize(file, decompress.BufferSize))
	if err != nil {
		return damaged(err)
	}
	defer func() { _ = stream.Close() }()
	in := &endWatcher{Reader: stream}
	if threads > 1 {
		var stop func()
		in.Reader, stop = decompress.ReadAhead(stream)
		defer stop()
	}
	archive := tar.NewReader(in)
	buffer := make([]byte, decompress.BufferSize)
	for first := true; ; first = false {
		header, err := archive.Next()
		switch {
		case first && err == io.EOF:
			return damaged(errors.New("it holds only zeros"))
		case err == io.EOF && !in.ranOut:
			return damaged(checkPadding(in, buffer))
		case first && errors.Is(err, tar.ErrHeader):
			return errUnknownFormat
		case err != nil && !errors.Is(err, tar.ErrInsecurePath): // the tree says it better
			return damaged(err)
		}
		if err := bound.admit(uint64(max(0, header.Size))); err != nil {
			return err
		}
		if err := out.guard.settle(header.Name, placeTarEntry(header, archive, out, &bound, buffer)); err != nil {
			return err
		}
	}
}

func placeTarEntry(header *tar.Header, content io.Reader, out *tree, bound *limits, buffer []byte) error {
	item := item{name: header.Name, mode: fs.FileMode(header.Mode).Perm(), hasMode: true, modified: header.ModTime}
	switch header.Typeflag {
	case tar.TypeDir, typeGNUDumpDir:
		return out.folder(item)
	case tar.TypeSymlink:
		return out.symlink(item, header.Linkname)
	case tar.TypeLink:
		return out.hardLink(item, header.Linkname, bound)
	case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
		file, err := out.create(item)
		if err != nil {
			return err
		}
		return file.fill(content, buffer)
	case tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
		out.remarks.add("has devices or FIFOs, which are left out", header.Name)
		return nil
	case tar.TypeXGlobalHeader, typeGNULabel:
		return nil
	}
	return fmt.Errorf("its tar type %q is not supported; pack the archive again with --format=pax", header.Typeflag)
}

// endWatcher notices a read past the end. archive/tar takes that for the end
// of the archive when it falls between two entries, though the end mark is missing.
type endWatcher struct {
	io.Reader
	ranOut bool
}

func (w *endWatcher) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.ranOut = w.ranOut || err == io.EOF && n < len(p)
	return n, err
}

// checkPadding reads to the end, where a compressed stream keeps its checksum.
// Data there means that the end mark was really a zeroed stretch.
func checkPadding(in io.Reader, buffer []byte) error {
	for total := 0; total <= decompress.MaxTarPadding; {
		n, err := in.Read(buffer)
		if bytes.Count(buffer[:n], []byte{0}) != n {
			break
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		total += n
	}
	return errors.New("data follows its end mark")
}

package unpack

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"

	"allot/internal/decompress"
)

// Holds reports whether an archive has an entry whose name is wanted. It writes nothing, and stops at the first.
func Holds(archive string, wanted func(name string) bool) (bool, error) {
	in, err := openSource(archive)
	if err != nil {
		return false, err
	}
	defer func() { _ = in.Close() }()
	if in.tar != nil {
		return tarHolds(in, wanted)
	}
	entries, err := in.zipEntries(limits{entries: maxEntries})
	for _, entry := range entries {
		if wanted(entry.Name) {
			return true, nil
		}
	}
	return false, err
}

func tarHolds(in *source, wanted func(name string) bool) (found bool, err error) {
	err = eachHeader(in, func(header *tar.Header) error {
		if found = wanted(header.Name); found {
			return io.EOF
		}
		return nil
	})
	return found, err
}

// eachHeader visits a tar's entries until visit returns an error. With io.EOF it ends well.
func eachHeader(in *source, visit func(*tar.Header) error) error {
	stream, err := in.tar(bufio.NewReaderSize(in, decompress.BufferSize))
	if err != nil {
		return damaged(err)
	}
	defer func() { _ = stream.Close() }()
	for entries := tar.NewReader(stream); ; {
		header, err := entries.Next()
		if err == nil || errors.Is(err, tar.ErrInsecurePath) {
			err = visit(header)
		} else if err != io.EOF {
			return damaged(err)
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

package image

import (
	"archive/tar"
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"allot/internal/decompress"
)

// Visitor is given an entry of a layer. The lowest layer is number 1.
type Visitor func(layer int, header *tar.Header, content io.Reader) error

// Walk visits every entry of every layer, from the lowest up. A layer's digests can be checked only after
// its last entry, so the caller must discard all that it has made if Walk fails. PackedSize bytes are
// written to progress. With readAhead, a second goroutine decompresses.
func (im *Image) Walk(progress io.Writer, readAhead bool, visit Visitor) error {
	for i, l := range im.layers {
		stored, err := im.archive.read(l.member)
		if err == nil {
			err = l.walk(io.TeeReader(stored, progress), readAhead, func(header *tar.Header, content io.Reader) error {
				return visit(i+1, header, content)
			})
		}
		if err != nil {
			return fmt.Errorf("layer %d of %d: %w", i+1, len(im.layers), err)
		}
	}
	return nil
}

func (l layer) walk(stored io.Reader, readAhead bool, visit func(*tar.Header, io.Reader) error) error {
	storedSum, plainSum := newDigester(l.digest), newDigester(l.diffID)
	in := bufio.NewReaderSize(io.TeeReader(stored, storedSum), decompress.BufferSize)
	head, _ := in.Peek(decompress.HeadSize)
	padded := make([]byte, decompress.HeadSize)
	copy(padded, head)
	open := decompress.ForTar(padded) // tools often give the wrong media type
	if open == nil {
		open = decompress.None
	}
	var plain io.Writer = plainSum
	if l.digest == l.diffID && decompress.IsTarHeader(padded) {
		plain, plainSum = io.Discard, storedSum // one pass of the hash does for both
	}

	refusal, damage := walkTar(in, open, plain, readAhead, visit)
	if refusal != nil {
		return refusal
	}
	// A wrong digest is the cause of any other damage, so it is the one to report.
	if _, err := io.Copy(io.Discard, in); err != nil {
		return damaged(err)
	}
	return cmp.Or(storedSum.check("the layer"), damaged(damage), plainSum.check("the layer's content"))
}

// walkTar tells an error of visit's own from damage to the stream. It copies the whole decompressed stream to plain.
func walkTar(in *bufio.Reader, open decompress.Opener, plain io.Writer, readAhead bool, visit func(*tar.Header, io.Reader) error) (refusal, damage error) {
	decompressed, err := open(in)
	if err != nil {
		return nil, err
	}
	defer func() { _ = decompressed.Close() }()
	var stream io.Reader = decompressed
	if readAhead {
		var stop func()
		stream, stop = decompress.ReadAhead(stream)
		defer stop()
	}
	stream = io.TeeReader(stream, plain)
	entries := tar.NewReader(stream)
	content := &watcher{Reader: entries}
	for {
		header, err := entries.Next()
		if err == io.EOF { // some tools write no end mark, and the digest shows that nothing is missing
			return nil, skipPadding(stream)
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // visit judges the names
			return nil, err
		}
		if err := visit(header, content); content.failure != nil {
			return nil, content.failure
		} else if err != nil {
			return err, nil
		}
	}
}

func skipPadding(stream io.Reader) error {
	_, err := io.CopyN(io.Discard, stream, decompress.MaxTarPadding+1)
	if err == io.EOF {
		return nil
	}
	return cmp.Or(err, errors.New("data follows its end mark"))
}

// watcher remembers a failed read.
type watcher struct {
	io.Reader
	failure error
}

func (w *watcher) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && err != io.EOF {
		w.failure = err
	}
	return n, err
}

// Package decompress tells a compressed stream by its first bytes, and reads it with bounded memory.
package decompress

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
)

// MaxWindow bounds the memory that an archive can demand. It covers xz -9 and
// zstd --ultra -22 --long.
const MaxWindow = 128 << 20

// BufferSize is how much of a stream is read or written at once.
const BufferSize = 256 << 10

// MaxTarPadding is how much may follow a tar's end mark. Writers pad to a record, 10 KiB as a rule. The bound stops endless zeros.
const MaxTarPadding = 64 << 20

// Opener opens a stream that verifies its checksums as it is read.
type Opener func(in *bufio.Reader) (io.ReadCloser, error)

// HeadSize is how many of a stream's first bytes ForTar needs: one block of a tar.
const HeadSize = 512

// ForTar returns the opener for a tar that begins with head, or nil if head is neither a tar's nor compressed.
func ForTar(head []byte) Opener {
	if IsTarHeader(head) { // a tar begins with a file's name, which may look like any signature
		return None
	}
	switch text := string(head); {
	case strings.HasPrefix(text, "\x1f\x8b"):
		return Gzip
	case strings.HasPrefix(text, "\xfd7zXZ\x00"):
		return Xz
	case strings.HasPrefix(text, "BZh"):
		return Bzip2
	case strings.HasPrefix(text, "\x28\xb5\x2f\xfd"),
		head[0]>>4 == 5 && text[1:4] == "\x2a\x4d\x18": // pzstd opens with a skippable frame
		return Zstd
	}
	return nil
}

// IsTarHeader reports whether a plain tar can begin with this block.
func IsTarHeader(block []byte) bool {
	// A long name or an empty archive needs more blocks than this one.
	_, err := tar.NewReader(bytes.NewReader(block)).Next()
	return !errors.Is(err, tar.ErrHeader)
}

// None opens a stream that is not compressed.
func None(in *bufio.Reader) (io.ReadCloser, error) { return io.NopCloser(in), nil }

// Bzip2 opens a stream in the bzip2 format.
func Bzip2(in *bufio.Reader) (io.ReadCloser, error) {
	return io.NopCloser(bzip2.NewReader(in)), nil
}

// Xz opens a stream in the xz format.
func Xz(in *bufio.Reader) (io.ReadCloser, error) {
	reader, err := xz.NewReader(in, MaxWindow)
	return io.NopCloser(reader), err
}

// Zstd opens a stream in the zstd format.
func Zstd(in *bufio.Reader) (io.ReadCloser, error) {
	reader, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxWindow))
	if err != nil {
		return nil, err
	}
	return reader.IOReadCloser(), nil
}

// gzipMembers reads every member of a gzip file and, as gzip does, passes over
// zeros after them: bsdtar pads what it writes to a pipe.
type gzipMembers struct {
	*gzip.Reader
	in *bufio.Reader
}

// Gzip opens a stream in the gzip format.
func Gzip(in *bufio.Reader) (io.ReadCloser, error) {
	reader, err := gzip.NewReader(in)
	return gzipMembers{reader, in}, err
}

func (g gzipMembers) Read(p []byte) (int, error) {
	g.Multistream(false)
	n, err := g.Reader.Read(p)
	if err != io.EOF {
		return n, err
	}
	for {
		next, err := g.in.ReadByte()
		if err != nil {
			return n, err
		}
		if next != 0 {
			_ = g.in.UnreadByte()
			return n, g.Reset(g.in)
		}
	}
}

// Package images makes container images for tests: any image at all in pure Go, or a working one with real tools.
// It shares no code with Allot's reader, so that the two check each other.
package images

import (
	"archive/tar"
	"bytes"
	"io"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Modified is the time of every entry.
var Modified = time.Date(2021, 3, 4, 5, 6, 8, 0, time.UTC)

// Entry is one entry of a tar. Body is a file's content, or a link's target.
type Entry struct {
	Kind       byte
	Name, Body string
	Mode       int64
}

// File is a plain file.
func File(name, body string) Entry { return Entry{tar.TypeReg, name, body, 0o644} }

// Program is a file that anyone may run.
func Program(name, body string) Entry { return Entry{tar.TypeReg, name, body, 0o755} }

// Folder is a folder.
func Folder(name string) Entry { return Entry{tar.TypeDir, name + "/", "", 0o755} }

// Symlink is a symbolic link.
func Symlink(name, target string) Entry { return Entry{tar.TypeSymlink, name, target, 0o777} }

// HardLink is another name for an earlier entry.
func HardLink(name, target string) Entry { return Entry{tar.TypeLink, name, target, 0o644} }

// Entries are a layer, or the files of an image's archive.
type Entries []Entry

// Tar packs the entries. It panics on one that no tar can hold.
func (entries Entries) Tar() []byte {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, e := range entries {
		header := &tar.Header{Typeflag: e.Kind, Name: e.Name, Mode: e.Mode, ModTime: Modified}
		if e.Kind == tar.TypeReg {
			header.Size = int64(len(e.Body))
		} else {
			header.Linkname, e.Body = e.Body, ""
		}
		check(archive.WriteHeader(header))
		_, err := io.WriteString(archive, e.Body)
		check(err)
	}
	check(archive.Close())
	return out.Bytes()
}

// Compress takes "gzip", "zstd", or "" for no compression.
func Compress(method string, data []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	switch method {
	case "":
		return data
	case "gzip":
		w = gzip.NewWriter(&out)
	case "zstd":
		var err error
		w, err = zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<16))
		check(err)
	default:
		panic("unknown compression " + method)
	}
	_, err := w.Write(data)
	check(err)
	check(w.Close())
	return out.Bytes()
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

package image

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"allot/internal/decompress"
)

var errTooDense = fmt.Errorf("it decompresses to more than %d times its size; send the archive without compressing it as a whole", maxRatio)

// archive is the tar that holds an image's JSON files and layers, which it can read in any order.
//
// A tar that is compressed as a whole is decompressed again from its start whenever a file lies behind the
// last one read. That takes time, but a plain copy would take as much disk again as the image.
type archive struct {
	file    *os.File
	size    int64
	members map[string]member

	decompressor decompress.Opener // nil for a plain tar
	stream       io.ReadCloser
	position     *counter // in stream
}

// member is a file or a link in the archive.
type member struct {
	offset, size int64
	linksTo      string
	content      []byte // of a small file in a compressed archive
}

// FileSize returns the size of an archive. Without reading it, it refuses what cannot be one.
func FileSize(name string) (int64, error) {
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return 0, errNoFile
	case err != nil:
		return 0, err
	case info.IsDir():
		return 0, errFolder
	case !info.Mode().IsRegular() || info.Size() == 0: // opening a pipe would wait for ever
		return 0, errNoImage
	}
	return info.Size(), nil
}

func openArchive(name string) (*archive, error) {
	size, err := FileSize(name)
	if err != nil {
		return nil, err
	}
	a := &archive{size: size, members: map[string]member{}}
	if a.file, err = os.Open(name); err != nil {
		return nil, err
	}
	if err := a.list(); err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

func (a *archive) close() {
	if a.stream != nil {
		_ = a.stream.Close()
	}
	_ = a.file.Close()
}

func (a *archive) list() error {
	head := make([]byte, decompress.HeadSize)
	if _, err := a.file.ReadAt(head, 0); err != nil && err != io.EOF {
		return err
	}
	if decompress.IsTarHeader(head) {
		in := io.NewSectionReader(a.file, 0, a.size) // archive/tar seeks past each file's content
		return a.listTar(in, a.size, func() int64 {
			offset, _ := in.Seek(0, io.SeekCurrent)
			return offset
		})
	}
	if a.decompressor = decompress.ForTar(head); a.decompressor == nil {
		if bytes.Contains(head[:64], []byte("SIF_MAGIC")) {
			return errSIF
		}
		return errNoImage
	}
	if err := a.rewind(); err != nil {
		return err
	}
	limit := max(maxRatio*a.size, alwaysDecompressed)
	err := a.listTar(io.LimitReader(a.position, limit), limit, func() int64 { return a.position.bytes })
	if err != nil && a.position.bytes == limit { // headers alone can be endless
		return errTooDense
	}
	return err
}

// listTar notes where each member lies. None may end beyond the limit.
func (a *archive) listTar(in io.Reader, limit int64, position func() int64) error {
	const endMark = 2 * decompress.HeadSize
	var end, kept int64
	entries := tar.NewReader(in)
	for count := 0; ; count++ {
		header, err := entries.Next()
		switch {
		case err == io.EOF && position() < end+endMark: // archive/tar accepts a file that is cut between two members
			return damaged(io.ErrUnexpectedEOF)
		case err == io.EOF:
			return nil
		case count == 0 && errors.Is(err, tar.ErrHeader):
			return errNoImage
		case err != nil && !errors.Is(err, tar.ErrInsecurePath): // no member is written under its name
			return damaged(err)
		case count == maxMembers && a.looksLikeRoot():
			return errRootFS
		case count == maxMembers:
			return fmt.Errorf("it holds more than %d files, which no image archive does; %s", maxMembers, saveIt)
		}
		m := member{offset: position()}
		if header.Typeflag == tar.TypeReg {
			m.size = header.Size
		}
		if header.Size > limit-m.offset && a.decompressor != nil {
			return errTooDense
		}
		end = m.offset + m.size
		name := memberName(header.Name)
		switch {
		case len(name) > maxMemberName || len(header.Linkname) > maxMemberName:
			continue
		case header.Typeflag == tar.TypeSymlink: // "docker save" stores a repeated layer so
			m.linksTo = memberName(path.Join(path.Dir(name), header.Linkname))
		case header.Typeflag == tar.TypeLink:
			m.linksTo = memberName(header.Linkname)
		case a.decompressor != nil && m.size <= maxJSON && kept+m.size <= maxKept:
			kept += m.size
			m.content = make([]byte, m.size)
			if _, err := io.ReadFull(entries, m.content); err != nil {
				return damaged(err)
			}
		}
		a.members[name] = m
	}
}

// memberName is the same for "./index.json" and "index.json". It is a copy, so it keeps no long header in memory.
func memberName(name string) string { return strings.Clone(path.Clean("/" + name)[1:]) }

// looksLikeRoot recognises a tar of a container's files.
func (a *archive) looksLikeRoot() bool {
	for name := range a.members {
		if top, _, _ := strings.Cut(name, "/"); top == "bin" || top == "etc" || top == "usr" || top == ".dockerenv" {
			return true
		}
	}
	return false
}

func (a *archive) has(name string) bool {
	_, err := a.find(name)
	return err == nil
}

// find follows links, though only to other members.
func (a *archive) find(name string) (member, error) {
	next := memberName(name)
	for range maxLinks {
		m, found := a.members[next]
		if !found {
			break
		} else if m.linksTo == "" {
			return m, nil
		}
		next = m.linksTo
	}
	return member{}, damaged(fmt.Errorf("it lacks %.200q", name))
}

// read returns a member's content, which is valid until the next call.
func (a *archive) read(m member) (io.Reader, error) {
	switch {
	case m.content != nil:
		return bytes.NewReader(m.content), nil
	case a.decompressor == nil:
		return io.NewSectionReader(a.file, m.offset, m.size), nil
	case m.offset < a.position.bytes:
		if err := a.rewind(); err != nil {
			return nil, err
		}
	}
	_, err := io.CopyN(io.Discard, a.position, m.offset-a.position.bytes)
	return io.LimitReader(a.position, m.size), damaged(err)
}

// passes returns about how many times the whole archive is decompressed, to list it and then to read these layers in order.
func (a *archive) passes(layers []layer) int {
	if a.decompressor == nil {
		return 0
	}
	var size, position, total int64
	for _, m := range a.members {
		size = max(size, m.offset+m.size)
	}
	for _, l := range layers {
		if l.content != nil {
			continue
		} else if l.offset < position {
			position = 0
		}
		total += l.offset + l.size - position
		position = l.offset + l.size
	}
	return 1 + int((total+size/2)/size)
}

func (a *archive) rewind() error {
	stream, err := a.decompressor(bufio.NewReaderSize(io.NewSectionReader(a.file, 0, a.size), decompress.BufferSize))
	if err != nil {
		return damaged(err)
	}
	if a.stream != nil {
		_ = a.stream.Close()
	}
	a.stream, a.position = stream, &counter{Reader: stream}
	return nil
}

// counter counts the bytes that are read through it.
type counter struct {
	io.Reader
	bytes int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes += int64(n)
	return n, err
}

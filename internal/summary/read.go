package summary

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"allot/internal/size"
)

// maxFileBytes holds some thousands of results that each have the most stderr that the client sends.
const maxFileBytes = 256_000_000

var errTooLarge = errors.New("it is above the limit of " + size.Format(maxFileBytes) + "; split it, or keep only the end of a log")

// readFile reads the results in one file. mayBeQuery says that an empty file holds none.
func (c *collector) readFile(path string, mayBeQuery bool) ([]Result, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the results: %w", err)
	}
	defer file.Close()
	if besideArchive().MatchString(filepath.Base(path)) {
		return nil, nil
	}
	if info, err := file.Stat(); err == nil && info.Size() > maxFileBytes {
		return nil, fmt.Errorf("cannot read %s: %w", path, errTooLarge)
	}
	return c.read(path, file, mayBeQuery)
}

func (c *collector) read(name string, in io.Reader, mayBeQuery bool) (results []Result, err error) {
	text, err := readText(in)
	isArchive := archiveName().MatchString(filepath.Base(name))
	if isArchive && (errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, zip.ErrFormat)) {
		c.note("%s is cut short, so results may be missing: db_purge may still be writing it", name)
		err = nil
	}
	switch {
	case err != nil:
	case isArchive:
		results, err = c.parseArchive(name, text)
	case text != "" || !mayBeQuery:
		results, err = c.parse(name, text)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", name, err)
	}
	return results, nil
}

// readText unpacks gzip and zip. With an error, it returns the text up to there unless that is too large.
func readText(in io.Reader) (text string, err error) {
	buffered := bufio.NewReader(in)
	switch magic, _ := buffered.Peek(4); {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		in, err = gzip.NewReader(buffered)
	case string(magic) == "PK\x03\x04":
		in, err = openZipped(buffered)
	default:
		in = buffered
	}
	if err != nil {
		return "", err
	}
	return readAll(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
}

// readAll gathers pieces, as one buffer that grew would need three times the limit to refuse a stream.
func readAll(in io.Reader) (string, error) {
	const pieceBytes = 1 << 20
	var pieces []string
	var buffer bytes.Buffer
	for total := int64(0); ; buffer.Reset() {
		n, err := io.CopyN(&buffer, in, pieceBytes)
		switch pieces, total = append(pieces, buffer.String()), total+n; {
		case total > maxFileBytes:
			return "", errTooLarge
		case err == io.EOF:
			return strings.Join(pieces, ""), nil
		case err != nil:
			return strings.Join(pieces, ""), err
		}
	}
}

var errManyFiles = errors.New("it is a zip of several files, and db_purge writes one; unzip it, and name the folder")

// openZipped opens the one file in a zip.
func openZipped(in io.Reader) (io.Reader, error) {
	packed, err := readAll(in)
	if err != nil {
		return nil, err
	}
	// A list of millions of files would take gigabytes to read. Each of its entries begins with these bytes,
	// which packed data has by chance only once in 4 GB.
	if strings.Count(packed, "PK\x01\x02") > 1000 {
		return nil, errManyFiles
	}
	archive, err := zip.NewReader(strings.NewReader(packed), int64(len(packed)))
	switch {
	case err != nil:
		return nil, err
	case len(archive.File) != 1:
		return nil, errManyFiles
	case archive.File[0].UncompressedSize64 > maxFileBytes:
		return nil, errTooLarge
	}
	return archive.File[0].Open()
}

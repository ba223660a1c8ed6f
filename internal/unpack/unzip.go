package unpack

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"allot/internal/decompress"
)

const (
	zipEncrypted            = 1 // a bit of an entry's flags
	zipFromUnix, zipFromOSX = 3, 19
	// Making a file takes about as long as inflating this many bytes.
	entryCost = 4096
)

var (
	errNoZipIndex = damaged(errors.New("its index is missing or broken"))
	zipMethods    = map[uint16]decompress.Opener{zip.Store: decompress.None, 12: decompress.Bzip2, 93: decompress.Zstd, 95: decompress.Xz}
)

// extractZip makes every name in the archive's order on one goroutine, and
// leaves only the filling of open files to the others. So the result does not
// depend on the number of threads.
func extractZip(in *source, out *tree, threads int, bound limits, progress *phase) error {
	entries, err := in.zipEntries(bound)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := bound.admit(entry.UncompressedSize64); err != nil {
			return err
		}
		if err := checkZipEntry(entry); err != nil {
			return entryError(entry.Name, err)
		}
		progress.total += int64(entry.UncompressedSize64) + entryCost
	}
	fillers := startFillers(threads, progress)
	links := newInflater(progress)
	for i, entry := range entries {
		entries[i] = nil // the index shrinks as the work goes on
		if err := out.guard.settle(entry.Name, placeZipEntry(entry, out, fillers, links)); err != nil {
			fillers.fail(err)
		}
		if fillers.failure.Load() != nil {
			break
		}
		progress.add(entryCost)
	}
	return fillers.wait()
}

func readZipIndex(file *os.File, size int64, bound limits) ([]*zip.File, error) {
	// The search for the index sees some records twice, hence the slack.
	guard := &indexGuard{ReaderAt: file, left: bound.entries + 2048}
	archive, err := zip.NewReader(guard, size)
	var disk *fs.PathError
	switch {
	case guard.left < 0:
		return nil, bound.tooManyEntries()
	case errors.As(err, &disk):
		return nil, err
	case err != nil && !errors.Is(err, zip.ErrInsecurePath):
		return nil, errNoZipIndex
	}
	guard.lifted = true
	entries := archive.File
	archive.File = nil
	return entries, nil
}

// indexGuard stops archive/zip from loading an index far past the entry limit,
// by counting the records that it reads.
type indexGuard struct {
	io.ReaderAt
	left   int
	lifted bool
}

func (g *indexGuard) ReadAt(p []byte, offset int64) (int, error) {
	n, err := g.ReaderAt.ReadAt(p, offset)
	if !g.lifted {
		if g.left -= bytes.Count(p[:n], []byte("PK\x01\x02")); g.left < 0 {
			return 0, zip.ErrFormat
		}
	}
	return n, err
}

func checkZipEntry(entry *zip.File) error {
	if entry.Flags&zipEncrypted != 0 {
		return errors.New("it is encrypted; pack the archive without a password")
	}
	if entry.Method != zip.Deflate && zipMethods[entry.Method] == nil {
		return fmt.Errorf("its compression method %d is not supported; pack the archive with deflate", entry.Method)
	}
	_, err := localName(zipItem(entry).name)
	return err
}

func zipItem(entry *zip.File) item {
	item := item{name: entry.Name, mode: entry.Mode().Perm(), modified: entry.Modified}
	if !utf8.ValidString(item.name) {
		item.name, _ = charmap.CodePage437.NewDecoder().String(item.name)
	}
	if creator := entry.CreatorVersion >> 8; creator == zipFromUnix || creator == zipFromOSX {
		item.hasMode = item.mode != 0
	} else {
		item.name = strings.ReplaceAll(item.name, `\`, "/") // as Windows PowerShell writes them
	}
	return item
}

func placeZipEntry(entry *zip.File, out *tree, fillers *fillers, links *inflater) error {
	item := zipItem(entry)
	switch {
	case entry.Mode().IsDir() || strings.HasSuffix(item.name, "/"):
		return out.folder(item)
	case entry.Mode()&fs.ModeSymlink != 0:
		if entry.UncompressedSize64 > maxPath {
			return damaged(errors.New("a link's target is too long"))
		}
		var target strings.Builder
		if err := links.read(entry, func(content io.Reader) error {
			return copyOut(&target, content, links.buffer)
		}); err != nil {
			return err
		}
		return out.symlink(item, target.String())
	}
	file, err := out.create(item)
	if err == nil {
		fillers.submit(filling{entry, file})
	}
	return err
}

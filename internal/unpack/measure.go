package unpack

import (
	"archive/tar"
	"cmp"
	"hash/maphash"
	"io"
	"math"
	"path"
	"runtime"

	"allot/internal/cache"
	"allot/internal/image"
)

// Measure returns how many bytes an archive's files hold as the client counts them, with each hard link in full. It writes nothing.
func Measure(archive string) (uint64, error) {
	count, err := measure(archive, readAll)
	if err != nil {
		return 0, err
	}
	return count.usedBytes, nil
}

// MeasureImage is Measure for the image that an archive holds for an architecture, named as in GOARCH.
// It checks every digest, and refuses each entry that unpacking would. A file counts even if a later layer removes it.
func MeasureImage(archive, arch string) (uint64, error) {
	count, err := measureImage(archive, arch, readAll, newFlattener(dryRun{}, &limits{entries: maxEntries}).apply)
	if err != nil {
		return 0, err
	}
	return count.usedBytes, nil
}

func readAll(int64) uint64 { return math.MaxUint64 }

// measureNeed returns the disk space that an archive would take. A tar must be decompressed for that, so
// the count stops at a size that hardly any but a bomb reaches, and the need is then partial.
func (req Request) measureNeed() (cache.Need, error) {
	const mostRatio, quickToRead = 20, 256 << 20
	mostToRead := func(packed int64) uint64 { return uint64(max(mostRatio*packed, quickToRead)) }
	if req.Image {
		count, err := measureImage(req.Archive, runtime.GOARCH, mostToRead, func(int, *tar.Header, io.Reader) error { return nil })
		return count.need, err
	}
	count, err := measure(req.Archive, mostToRead)
	return count.need, err
}

// measure takes a function that gives the most bytes to decompress, for an archive of that size.
func measure(archive string, mostToRead func(packed int64) uint64) (count limits, err error) {
	in, err := openSource(archive)
	if err != nil {
		return count, err
	}
	defer func() { _ = in.Close() }()
	if count.entries = maxEntries; in.tar == nil {
		err = measureZip(in, &count)
	} else {
		err = eachHeader(in, counting(&count, mostToRead(in.size)))
	}
	return count, err
}

// counting returns a visitor that counts a tar's entries. It returns io.EOF once they pass mostToRead.
func counting(count *limits, mostToRead uint64) func(*tar.Header) error {
	// By a hash of the name, since a million names may have 4 kB each.
	sizes, seed := map[uint64]uint64{}, maphash.MakeSeed()
	key := func(name string) uint64 { return maphash.String(seed, path.Clean("/"+name)) }
	return func(header *tar.Header) error {
		name, bytes := key(header.Name), uint64(max(0, header.Size))
		if err := count.admit(bytes); err != nil {
			return err
		}
		if count.need.Partial = count.need.Written > mostToRead; count.need.Partial {
			return io.EOF
		}
		if header.Typeflag != tar.TypeLink {
			sizes[name] = bytes
		} else if target := key(header.Linkname); target != name { // a file that is named twice links to itself
			sizes[name] = sizes[target]
			return count.addHardLink(sizes[target])
		}
		return nil
	}
}

// measureImage counts every layer in full, as unpacking does. check may refuse an entry.
func measureImage(archive, arch string, mostToRead func(packed int64) uint64, check image.Visitor) (count limits, err error) {
	in, err := image.Open(archive, arch)
	if err != nil {
		return count, err
	}
	defer in.Close()
	count.entries = maxEntries
	if _, err := admitConfig(in, &count); err != nil {
		return count, err
	}
	visit := counting(&count, mostToRead(in.PackedSize))
	err = in.Walk(io.Discard, false, func(layer int, header *tar.Header, content io.Reader) error {
		return cmp.Or(visit(header), check(layer, header, content))
	})
	if count.need.Partial {
		err = nil
	}
	return count, err
}

func measureZip(in *source, count *limits) error {
	entries, err := in.zipEntries(*count)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := count.admit(entry.UncompressedSize64); err != nil {
			return err
		}
	}
	return nil
}

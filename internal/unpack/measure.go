package unpack

import (
	"archive/tar"
	"hash/maphash"
	"io"
	"math"
	"path"

	"allot/internal/cache"
)

// Measure returns how many bytes an archive's files hold as the client counts them, with each hard link in full. It writes nothing.
func Measure(archive string) (uint64, error) {
	count, err := measure(archive, func(int64) uint64 { return math.MaxUint64 })
	if err != nil {
		return 0, err
	}
	return count.usedBytes, nil
}

// measureNeed returns the disk space that an archive would take. A tar must be decompressed for that, so
// the count stops at a size that hardly any but a bomb reaches, and the need is then partial.
func measureNeed(archive string) (cache.Need, error) {
	const mostRatio, quickToRead = 20, 256 << 20
	count, err := measure(archive, func(packed int64) uint64 { return uint64(max(mostRatio*packed, quickToRead)) })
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
		err = measureTar(in, &count, mostToRead(in.size))
	}
	return count, err
}

func measureTar(in *source, count *limits, mostToRead uint64) error {
	// By a hash of the name, since a million names may have 4 kB each.
	sizes, seed := map[uint64]uint64{}, maphash.MakeSeed()
	key := func(name string) uint64 { return maphash.String(seed, path.Clean(name)) }
	return eachHeader(in, func(header *tar.Header) error {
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
	})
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

package unpack

import (
	"archive/tar"
	"hash/maphash"
	"path"
)

// Measure returns how many bytes an archive's files hold as the client counts them, with each hard link in full. It writes nothing.
func Measure(archive string) (uint64, error) {
	in, err := openSource(archive)
	if err != nil {
		return 0, err
	}
	defer func() { _ = in.Close() }()
	count, measure := limits{entries: maxEntries}, measureTar
	if in.tar == nil {
		measure = measureZip
	}
	if err := measure(in, &count); err != nil {
		return 0, err
	}
	return count.usedBytes, nil
}

func measureTar(in *source, count *limits) error {
	// By a hash of the name, since a million names may have 4 kB each.
	sizes, seed := map[uint64]uint64{}, maphash.MakeSeed()
	key := func(name string) uint64 { return maphash.String(seed, path.Clean(name)) }
	return eachHeader(in, func(header *tar.Header) error {
		name, bytes := key(header.Name), uint64(max(0, header.Size))
		if header.Typeflag != tar.TypeLink {
			sizes[name] = bytes
		} else if target := key(header.Linkname); target != name { // a file that is named twice links to itself
			bytes = sizes[target]
			sizes[name] = bytes
		}
		return count.admit(bytes)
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

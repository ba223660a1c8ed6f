package image

// docs/limits.md states these limits.
const (
	maxJSON      = 2 << 20 // bytes in an index, a manifest or a configuration
	maxLayers    = 256     // Docker builds at most 127
	maxManifests = 256     // images and indexes that one archive lists
	maxMembers   = 10_000  // files in the archive itself, not in its layers

	// An archive that is compressed as a whole may grow by this ratio, or to this size if that is more.
	maxRatio, alwaysDecompressed = 200, 1 << 30
)

const (
	maxMemberName = 512      // no tool gives a layer or a JSON file a name half as long
	maxLinks      = 8        // from one member to the next
	maxKept       = 16 << 20 // bytes of small members that stay in memory, to save decompressing the archive again
)

package job

import (
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"allot/internal/textfile"
)

// Load reads the job at path. Messages call it name, which ends in ".xml" for a job.xml. set overrides
// its parameters. The error for a missing file wraps fs.ErrNotExist.
func Load(path, name string, set map[string]string) (*Job, error) {
	return LoadFor(runtime.GOOS, runtime.GOARCH, path, name, set)
}

// LoadFor is Load for a system and a processor, as Go names them, that need not be this host's.
func LoadFor(system, processor, path, name string, set map[string]string) (*Job, error) {
	data, err := textfile.Read(path, name)
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(filepath.Ext(name), ".xml") {
		return parseTOMLFor(platform{system, processor}, name, data, set)
	}
	if len(set) > 0 {
		return nil, fmt.Errorf("cannot set %s: %s has no parameters; 'allot convert' makes a job.toml, which can",
			slices.Min(slices.Collect(maps.Keys(set))), name)
	}
	j, err := parseXML(name, data)
	if err != nil {
		return nil, err
	}
	j.Digest = j.digest()
	return j, nil
}

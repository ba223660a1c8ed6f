// Package settings reads allot.toml, in which a volunteer sets what holds for the tasks of all projects.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"allot/internal/lazy"
	"allot/internal/terms"
	"allot/internal/textfile"
	"allot/internal/tomlfile"
	"allot/internal/typo"
)

// FileName is the file's name in the client's data directory.
const FileName = "allot.toml"

// The keys.
const (
	TemperatureKey = "max_temperature"
	SandboxKey     = "sandbox"
)

// Advice names this limit if the volunteer's own is unusable.
const usualTemperature = 80

var keys = []string{TemperatureKey, SandboxKey, "version"}

var topSection = tomlfile.Section{Name: "at the top", Keys: keys, Open: true}

// Settings is what the file says. A zero leaves a matter to the flags.
type Settings struct {
	Found          bool
	MaxTemperature float64 // Celsius
	Sandbox        bool
	// Ignored names the first thing that the volunteer may have meant and that has no effect, and the remedy.
	Ignored error
}

// Path returns where a client's file is.
func Path(dataDir string) string { return filepath.Join(dataDir, FileName) }

// Load reads a client's file. Having none is no error.
func Load(dataDir string) (Settings, error) {
	path := Path(dataDir)
	if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) {
		if remedy := textfile.Misnamed(path); remedy != "" {
			return Settings{Ignored: fmt.Errorf("BOINC's data directory has no %s; %s", FileName, remedy)}, nil //nolint:staticcheck // a name
		}
		return Settings{}, nil
	} else if err != nil { // a folder that cannot be searched says nothing of what the volunteer wants
		return Settings{}, nil //nolint:nilerr // as above
	}
	data, err := textfile.Read(path, FileName)
	if errors.Is(err, os.ErrPermission) {
		err = fmt.Errorf("%w; let every user read %s", err, FileName)
	}
	if err != nil {
		return Settings{Found: true}, err
	}
	return Parse(data)
}

// Parse reads a file's bytes. With an error it sets nothing.
func Parse(data []byte) (Settings, error) {
	file, top, err := tomlfile.Parse(FileName, data, topSection)
	if err != nil {
		return Settings{Found: true}, cmp.Or(misspeltLine(data), err)
	}
	s := Settings{Found: true, Sandbox: top.Get(SandboxKey).Bool(), MaxTemperature: celsius(top.Get(TemperatureKey))}
	for _, entry := range top.Entries() {
		if !slices.Contains(keys, strings.ToLower(entry.Key)) && !failIfSlip(entry) && s.Ignored == nil {
			s.Ignored = fmt.Errorf("%s:%d: this version of Allot does not know %.40q, and runs without it; unless a newer Allot needs it, use %s or %s",
				FileName, entry.Line, entry.Key, TemperatureKey, SandboxKey)
		}
	}
	if err := file.Err(); err != nil {
		return Settings{Found: true}, err
	}
	return s, nil
}

var wholeNumber = lazy.Regexp(`\d+`)

// misspeltLine looks for a line that is meant to set a key and is not TOML, and gives the right form. The parser's
// advice is for any TOML file: for "80C" it would be to add quotes, which is another mistake here.
func misspeltLine(data []byte) error {
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	for i, line := range strings.Split(string(data), "\n") {
		line, _, _ = strings.Cut(line, "#")
		var form string
		switch lower := strings.ToLower(line); {
		case strings.Contains(lower, "temp"):
			limit, _ := strconv.Atoi(wholeNumber().FindString(line))
			if limit < terms.LowestTemperatureLimit || limit > terms.HighestTemperatureLimit {
				limit = usualTemperature
			}
			form = fmt.Sprintf("%s = %d", TemperatureKey, limit)
		case strings.Contains(lower, SandboxKey):
			form = SandboxKey + " = true, or false"
		}
		// The parser's own message is the better one for a wrong encoding, and for lines that end in a bare CR.
		if line = strings.Trim(line, " \t\r"); form != "" && utf8.ValidString(line) && !strings.Contains(line, "\r") {
			if _, _, err := tomlfile.Parse(FileName, []byte(line), topSection); err != nil {
				return fmt.Errorf("%s:%d: cannot read %.50q; write %s", FileName, i+1, line, form)
			}
		}
	}
	return nil
}

func celsius(v tomlfile.Value) float64 {
	const lowest, highest = terms.LowestTemperatureLimit, terms.HighestTemperatureLimit
	limit := v.Number()
	if v.Exists() && (limit < lowest || limit > highest) {
		v.Fail("%s is %v; give degrees Celsius from %d to %d, or leave the line out", v.Key, v.Raw(), lowest, highest)
	}
	return limit
}

// failIfSlip tells a slip from a key of a newer Allot. Projects ship different versions, so such a key must not
// stop the older ones. A key that only adds words to a known one, such as sandbox_network, is taken to be new.
func failIfSlip(entry tomlfile.Value) (failed bool) {
	if nearest, near := typo.Nearest(entry.Key, keys); near && len(entry.Key) <= len(nearest)+2 {
		entry.Fail("unknown key %.60q; did you mean %q?", entry.Key, nearest)
		return true
	}
	if _, isTable := entry.Raw().(map[string]any); isTable {
		for _, inner := range entry.Entries() {
			if slices.Contains(keys, strings.ToLower(inner.Key)) {
				inner.Fail("%s has no effect under [%.40s]; move it to the top of the file", inner.Key, entry.Key)
				return true
			}
		}
	}
	return false
}

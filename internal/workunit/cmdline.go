package workunit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"allot/internal/lazy"
)

const (
	// create_work copies the line into 4096 bytes without a check.
	maxLineBytes = 4095
	// The client splits the line into 100 places without a check, and the version's flags need some.
	maxSettings = 40
)

// create_work and the client's state file both paste the line into XML as it is, and it is decoded on
// each read. Linux and Windows share only one way to quote: a whole word, in double quotes.
var unsafeValue = lazy.Regexp(`[<"\x00-\x1f\x7f]|&(#|lt;|gt;|amp;|quot;|apos;)| .*\\$`)

// create_work also pastes the line into SQL. As entities these two pass through that, and the client decodes them.
var hideFromSQL = strings.NewReplacer("'", "&#39;", `\`, "&#92;")

// commandLine returns the workunit's command line that sets the parameters.
func commandLine(set map[string]string) (string, error) {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(set)) {
		word := name + "=" + set[name]
		if bad := unsafeValue().FindString(word); bad != "" {
			return "", fmt.Errorf("cannot set %s in a workunit: BOINC does not carry %.40q to the task unchanged; put that text in an input file", name, bad)
		}
		if strings.Contains(word, " ") {
			word = `"` + word + `"`
		}
		words = append(words, "--allot-set", hideFromSQL.Replace(word))
	}
	line := strings.Join(words, " ")
	if len(line) > maxLineBytes || len(set) > maxSettings {
		return "", fmt.Errorf("cannot set that much in a workunit: its command line holds %d settings in %d bytes; put them in an input file", maxSettings, maxLineBytes)
	}
	return line, nil
}

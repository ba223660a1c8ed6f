package summary

import (
	"fmt"
	"strings"

	"allot/internal/lazy"
)

// maxResults bounds the memory for one file, in which a result can take as little as a byte.
const maxResults = 1_000_000

var errTooMany = fmt.Errorf("it is above the limit of %d results; split it", maxResults)

// The client starts each result's text with this tag.
var resultStart = lazy.Regexp(`(?m)^<core_client_version>`)

// parse reads the results in a file's text: one report, one result's stderr, several of those, rows
// from the database, or an archive that db_purge wrote.
func (c *collector) parse(source, text string) ([]Result, error) {
	trimmed := strings.TrimSpace(text)
	if strings.HasPrefix(trimmed, "{") && !reportLines().MatchString(text) {
		if r := parseReport(trimmed); r.Problem != damagedReport || strings.HasSuffix(source, ".json") {
			r.Source = source
			return []Result{r}, nil
		}
	}
	// What comes first decides, as a program's output may hold any of these tags.
	before, after, hasClientText := strings.Cut(text, "</core_client_version>")
	switch {
	case strings.Contains(before, resultOpens) && strings.Contains(text, resultCloses), archiveStart().MatchString(trimmed):
		return c.parseArchive(source, text)
	case strings.HasPrefix(after, `\n`), hasHeading(trimmed), !hasClientText && trimmed != "" && isRowsWithoutText(text):
		return c.parseRows(source, text)
	}
	if err := checkForOtherTable(trimmed); err != nil {
		return nil, err
	}
	text = plainLineEnds.Replace(text)
	starts := resultStart().FindAllStringIndex(text, maxResults+1)
	if len(starts) < 2 {
		return []Result{parseStderr(source, text)}, nil
	} else if len(starts) > maxResults {
		return nil, errTooMany
	}
	var results []Result
	for i, next := range append(starts[1:], []int{len(text)}) {
		results = append(results, parseStderr(fmt.Sprintf("%s#%d", source, i+1), text[starts[i][0]:next[0]]))
	}
	return results, nil
}

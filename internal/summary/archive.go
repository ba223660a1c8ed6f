package summary

import (
	"cmp"
	"html"
	"slices"
	"strings"

	"allot/internal/lazy"
)

const resultOpens, resultCloses = "<result_archive>", "</result_archive>"

var (
	archiveStart = lazy.Regexp(`^(<archive>\s*(<(result|workunit)_archive>|</archive>|$)|<workunit_archive>)`)
	// db_purge writes three other files beside each archive of results.
	archiveName   = lazy.Regexp(`^result_archive_\d+\.xml(\.gz|\.zip)?$`)
	besideArchive = lazy.Regexp(`^(wu_archive|wu_index|result_index)_\d+\.xml(\.gz|\.zip)?$`)
)

// parseArchive reads what db_purge wrote. That is not XML which a parser would take: db_purge pastes in
// xml_doc_out as a host sent it, and closes an archive only when it stops or begins the next.
func (c *collector) parseArchive(source, text string) (results []Result, err error) {
	if strings.Count(text, resultCloses) > maxResults {
		return nil, errTooMany
	}
	for {
		before, rest, isWhole := strings.Cut(text, resultCloses)
		_, record, isResult := strings.Cut(before, resultOpens)
		if !isWhole {
			if isResult {
				c.note("%s ends inside a result, which is not counted", source)
			}
			return results, nil
		}
		if text = rest; isResult {
			results = append(results, parseArchived(source, record))
		}
	}
}

// parseArchived takes the server's figures from around the documents, where no host can have written them.
func parseArchived(source, record string) Result {
	head, _, _ := strings.Cut(record, "<xml_doc_in>")
	stderr, tail := "", ""
	if at := strings.LastIndex(record, "<stderr_out>"); at >= 0 {
		head = head[:min(at, len(head))]
		stderr, tail, _ = strings.Cut(record[at+len("<stderr_out>"):], "</stderr_out>")
	}
	field := func(tag string) string {
		return cmp.Or(between(head, "<"+tag+">", "</"+tag+">"), between(tail, "<"+tag+">", "</"+tag+">"))
	}
	r := parseStderr(cmp.Or(html.UnescapeString(field("name")), source), html.UnescapeString(stderr))
	for _, name := range serverColumns {
		*r.server.column(name) = parseCode(field(name))
	}
	if id := field("id"); id != "" {
		r.server.archiveKey = id + " " + r.Source
	}
	return r
}

// withoutRepeats keeps one of each archived result. db_purge writes a result again if it was stopped before
// it could delete it, and at every pass with --dont_delete.
func withoutRepeats(results []Result) []Result {
	seen := map[string]bool{}
	return slices.DeleteFunc(results, func(r Result) bool {
		key := r.server.archiveKey
		repeated := key != "" && seen[key]
		seen[key] = true
		return repeated
	})
}

package summary

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"allot/internal/lazy"
	"allot/internal/plural"
)

const nameColumn, textColumn = "name", "stderr_out"

var serverColumns = []string{"server_state", "outcome", "exit_status", "validate_state"}

// usualColumns are the server's columns in rows that have no heading, by their number.
var usualColumns = map[int][]string{2: {"outcome", "exit_status"}, 3: serverColumns[:3], 4: serverColumns}

// maxColumns is above the number that the server's tables of results, workunits and hosts have together.
const maxColumns = 200

var (
	// How mysql --batch keeps a row on one line. It leaves a carriage return as it is.
	fromRow = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\0`, "")
	// A name, any numbers, and a text that is empty or NULL.
	rowWithoutText = lazy.Regexp(`^\S+(\t-?\d+)*\t(NULL)?\r?\n?$`)
	// The top of the table that mysql draws for a terminal; or a heading, or a row, with commas or semicolons.
	otherTable = lazy.Regexp(`^\+-[-+]*\+\s+\|.* (stderr_out|outcome) |^"?\w+"?([,; ]+"?\w+"?)*[,; ]+"?stderr_out"?([,; ]+"?\w+"?)*[\r\n]|` +
		`^(?:[^\t\n<]*\n)*[^\t\n<]+[,;]"?(\\n)?<core_client_version>`)
)

// cellsOf splits a row. The last cell has whatever is past maxColumns.
func cellsOf(row string) []string {
	cells := strings.SplitN(strings.TrimRight(row, "\r\n"), "\t", maxColumns)
	for i, cell := range cells {
		if len(cell) > 1 && cell[0] == '"' && cell[len(cell)-1] == '"' { // a spreadsheet has saved it
			cells[i] = strings.ReplaceAll(cell[1:len(cell)-1], `""`, `"`)
		}
	}
	return cells
}

// heading returns the names of the columns, or nil if the row is no heading.
func heading(row string) []string {
	const longest = maxColumns * 64
	if len(row) > longest {
		return nil
	}
	names := cellsOf(strings.ToLower(row))
	for i := range names {
		names[i] = strings.ReplaceAll(strings.TrimSpace(names[i]), " ", "_")
	}
	if slices.Contains(names, textColumn) || (len(names) > 1 && slices.Contains(names, "outcome") && slices.ContainsFunc(names, isOtherColumn)) {
		return names
	}
	return nil
}

// isOtherColumn tells a heading with no stderr_out from a table that a program has printed.
func isOtherColumn(name string) bool {
	return name != "outcome" && (name == nameColumn || name == "id" || slices.Contains(serverColumns, name))
}

func hasHeading(text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	return heading(first) != nil
}

// isRowsWithoutText recognises a batch from which no host has reported, so that no row has the client's tags.
func isRowsWithoutText(text string) bool {
	rows := 0
	for row := range strings.Lines(text) {
		if rows++; rows > maxResults { // enough to refuse it
			break
		}
		if !rowWithoutText().MatchString(row) && strings.TrimSpace(row) != "" {
			return false
		}
	}
	return true
}

func checkForOtherTable(text string) error {
	const top = 64 << 10 // the expression is too slow for a whole log
	if otherTable().MatchString(text[:min(len(text), top)]) {
		return errors.New("its columns are not separated by tabs; select the rows again with 'mysql -B'")
	}
	return nil
}

// parseRows reads what mysql --batch prints.
func (c *collector) parseRows(source, text string) ([]Result, error) {
	if err := checkForOtherTable(strings.TrimSpace(text)); err != nil {
		return nil, err
	}
	if strings.HasSuffix(text, "\r") && !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	if strings.Count(text, "\n") > maxResults+1 {
		return nil, errTooMany
	}
	width, textAt := 1, -1
	for row := range strings.Lines(text) {
		if textAt < 0 && heading(row) != nil {
			return readRows(source, text, nil)
		}
		cells := cellsOf(row)
		if width = max(width, len(cells)); textAt < 0 {
			textAt = slices.IndexFunc(cells, func(cell string) bool { return strings.Contains(cell, "<core_client_version>") })
		}
	}
	if textAt < 0 {
		textAt = width - 1
	}
	// A query may select any numbers, so the usual columns are assumed only if every row bears that out.
	if usual := usualColumns[width-2]; usual != nil && textAt > 0 {
		results, err := readRows(source, text, slices.Insert(slices.Concat([]string{nameColumn}, usual), textAt, textColumn))
		if err == nil && !slices.ContainsFunc(results, Result.contradictsItself) {
			return results, nil
		}
	}
	if width > 2 {
		c.note("%s has no heading, so only its names and texts are read: run mysql without -N", source)
	}
	return readRows(source, text, unnamedColumns(width, textAt))
}

// unnamedColumns names the columns of rows that have no heading. If there are several, the first is assumed to be the
// result's name.
func unnamedColumns(width, textAt int) []string {
	columns := make([]string, width)
	columns[0] = nameColumn
	columns[textAt] = textColumn
	return columns
}

// readRows reads rows with the given columns, or with those of the latest heading.
func readRows(source, text string, columns []string) (results []Result, err error) {
	number := 0
	for row := range strings.Lines(text) {
		number++
		if names := heading(row); names != nil {
			columns = names
			continue
		}
		// A title may stand above the heading. With one column, an empty line is a result that has no text.
		if columns == nil || (len(columns) > 1 && strings.TrimSpace(row) == "") {
			continue
		}
		cells := cellsOf(row)
		if len(cells) == len(columns)-1 && columns[len(cells)] == textColumn && !strings.Contains(row, `\n`) {
			cells = append(cells, "") // an editor has taken the tab off the end
		}
		r, err := parseRow(fmt.Sprintf("%s#%d", source, len(results)+1), columns, cells)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		results = append(results, r)
	}
	return results, nil
}

func parseRow(name string, columns, cells []string) (Result, error) {
	if len(cells) != len(columns) {
		return Result{}, fmt.Errorf("it has %s, not %d; select the rows again with 'mysql -B', and without --raw",
			plural.Of(len(cells), "column"), len(columns))
	}
	var server serverRecord
	var stderr string
	if at := slices.Index(columns, nameColumn); at >= 0 {
		name = cells[at]
	} else if at = slices.Index(columns, "id"); at >= 0 {
		name = cells[at]
	}
	for i, cell := range cells {
		if columns[i] == textColumn {
			stderr = fromRow.Replace(cell)
		} else if into := server.column(columns[i]); into != nil && cell != "NULL" {
			if *into = parseCode(cell); !into.given {
				return Result{}, fmt.Errorf("%s is %.40q, which is no whole number; select the column as the database has it", columns[i], cell)
			}
		}
	}
	if !server.hasKnownCodes() {
		return Result{}, errors.New("a server has no such server_state, outcome or validate_state; check the heading, and leave out any totals")
	}
	r := parseStderr(name, stderr)
	r.server, r.emptyRow = server, stderr == "" || stderr == "NULL"
	return r, nil
}

// contradictsItself reports whether no server would store such a row, so that its columns must be others than assumed.
func (r Result) contradictsItself() bool {
	s := r.server
	switch {
	case s.state.given && s.state.is(stateOver) == s.outcome.is(outcomeNone):
		return true
	case s.outcome.is(outcomeClientError):
		return s.exitStatus.is(0) && r.hasLastReport() && r.clientMessage == ""
	case s.outcome.is(outcomeSuccess, outcomeValidateError):
		return !s.exitStatus.is(0)
	}
	return !s.exitStatus.is(0) || r.fromClient // no host has reported it
}

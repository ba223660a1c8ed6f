package summary

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"

	"allot/internal/report"
)

// row is a result as the server's table has it.
type row struct {
	name                                      string
	state, outcome, exitStatus, validateState int
	stderr                                    string
}

var allColumns = []string{"name", "server_state", "outcome", "exit_status", "validate_state", "stderr_out"}

// batch has 4 results that are done, 8 that failed, 3 that were never sent and 1 in progress.
var batch = func() []row {
	finished := done(1, 1, 10).Line()
	crashed := "10:00:00 allot: error: | no <outcome>1</outcome>\n" + report.Report{Version: 1, EndReason: report.Failed, Error: "exit 3"}.Line()
	aborted := report.Report{Version: 1, EndReason: report.Aborted}.Line()
	return []row{
		{"unsent", 2, 0, 0, 0, ""},
		{"done", 5, 1, 0, 1, stored("", "10%\r20%\t\\\n"+finished)},
		{"done_with_no_text", 5, 1, 0, 1, ""},
		{"done_and_cut", 5, 1, 0, 1, strings.TrimSuffix(stored("", report.Report{Version: 1, EndReason: report.Quit}.Line()), "]]>\n")},
		{"invalid", 5, 1, 0, 2, stored("", finished)},
		{"crashed", 5, 3, 195, 2, stored("process exited with code 195", crashed)},
		{"no_download", 5, 3, -186, 2, stored("WU download error", "")},
		{"too_slow", 5, 3, 197, 2, ""},
		{"aborted", 5, 3, 203, 2, stored("aborted by user", aborted)},
		{"cancelled", 5, 3, 202, 2, "<core_client_version>7.20.5</core_client_version>\n"},
		{"timed_out", 5, 4, 0, 0, ""},
		{"unreadable", 5, 6, 0, 2, stored("", finished)},
		{"abandoned", 5, 7, 0, 0, ""},
		{"not_needed", 5, 5, 0, 0, ""},
		{"no_host", 5, 2, 0, 0, ""},
		{"running", 4, 0, 0, 0, ""},
	}
}()

// asRows prints the batch as mysql --batch does. Any other column is a host's id.
func asRows(withHeading bool, columns ...string) (text string) {
	if withHeading {
		text = strings.Join(columns, "\t") + "\n"
	}
	for _, r := range batch {
		values := map[string]any{
			"name": r.name, "server_state": r.state, "outcome": r.outcome, "exit_status": r.exitStatus, "validate_state": r.validateState,
			"stderr_out": strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\t", `\t`).Replace(r.stderr), "hostid": 1, "batch": 0,
		}
		var cells []string
		for _, column := range columns {
			cells = append(cells, fmt.Sprint(values[column]))
		}
		text += strings.Join(cells, "\t") + "\n"
	}
	return text
}

// asArchive writes the batch as db_purge does. Each host has put tags of its own into xml_doc_out.
func asArchive() string {
	text := "<archive>\n"
	for id, r := range batch {
		text += fmt.Sprintf(`<result_archive>
  <id>%d</id>
  <server_state>%d</server_state>
  <outcome>%d</outcome>
  <name>%s</name>
  <xml_doc_in><file_info><name><OUTFILE_0/></name></file_info></xml_doc_in>
  <xml_doc_out><exit_status>9</exit_status><stderr_out></stderr_out></xml_doc_out>
  <stderr_out>%s</stderr_out>
  <validate_state>%d</validate_state>
  <exit_status>%d</exit_status>
</result_archive>
`, id, r.state, r.outcome, r.name, strings.NewReplacer("&", "&amp;", "<", "&lt;", "\n", "&#10;", "\r", "&#13;").Replace(r.stderr), r.validateState, r.exitStatus)
	}
	return text + "</archive>\n"
}

func gzipped(text string) string {
	var packed bytes.Buffer
	out := gzip.NewWriter(&packed)
	fmt.Fprint(out, text)
	out.Close()
	return packed.String()
}

func zipped(texts ...string) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, text := range texts {
		out, _ := archive.Create("-")
		fmt.Fprint(out, text)
	}
	archive.Close()
	return packed.String()
}

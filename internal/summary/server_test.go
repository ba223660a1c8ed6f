package summary

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/testkit"
)

type files = map[string]string

// collect reads these paths in a new folder with these files. The file "-" is standard input.
func collect(t *testing.T, all files, paths ...string) (Summary, string, error) {
	t.Chdir(t.TempDir())
	for name, text := range all {
		testkit.Check(t, os.MkdirAll(filepath.Dir(name), 0o777))
		testkit.Check(t, os.WriteFile(name, []byte(text), 0o666))
	}
	results, notes, err := Collect(paths, strings.NewReader(all["-"]))
	return Make(results), strings.Join(notes, "\n"), err
}

func counts(s Summary) string {
	return fmt.Sprintf("%d: %d done, %d failed, %d unsent, %d in progress, %d pending, %d unknown",
		s.Results, s.Done, s.Failed, s.Unsent, s.InProgress, s.Pending, s.NoReport)
}

func causes(s Summary) (text string) {
	for _, f := range s.Failures {
		text += fmt.Sprintf("%s %d: %s\n", f.Cause, f.ExitStatus, f.Example)
	}
	return text
}

const trueCounts = "16: 4 done, 8 failed, 3 unsent, 1 in progress, 0 pending, 0 unknown"

func TestEveryFormGivesTheServersCounts(t *testing.T) {
	const wantCauses = "failed 195: exit 3: no <outcome>1</outcome>\nclient_error -186: WU download error\nclient_error 197: exceeded the time limit\n" +
		"aborted 203: aborted by the volunteer\ncancelled 202: cancelled by the project\ntimed_out 0: \nvalidate_error 0: \nabandoned 0: \n"
	const wantOutcomes = "map[abandoned:1 client_error:5 could_not_send:1 none:2 not_needed:1 success:4 timed_out:1 validate_error:1]"
	quoted := strings.NewReplacer("\t", "\"\t\"", "\n", "\"\n\"", `"`, `""`)
	rows, archive := asRows(true, allColumns...), asArchive()
	for name, all := range map[string]files{
		"rows":                    {"rows.tsv": rows},
		"rows with no heading":    {"rows.tsv": asRows(false, allColumns...)},
		"rows in any order":       {"rows.tsv": asRows(true, "validate_state", "stderr_out", "hostid", "exit_status", "name", "outcome", "server_state")},
		"the text second":         {"rows.tsv": asRows(false, "name", "stderr_out", "server_state", "outcome", "exit_status", "validate_state")},
		"rows after an editor":    {"rows.tsv": "\ufeffBatch 7\r\n\r\n" + strings.NewReplacer("\t\n", "\r\n", "\n", "\r\n").Replace(rows) + "\r\n"},
		"rows from a spreadsheet": {"rows.tsv": `"` + strings.TrimSuffix(quoted.Replace(strings.Replace(rows, "server_state", "Server State", 1)), `"`)},
		"an archive":              {"a.xml": archive},
		"--gzip":                  {"result_archive_1.xml.gz": gzipped(archive)},
		"--zip":                   {"result_archive_1.xml.zip": zipped(archive)},
		"an archives folder": {
			"result_archive_1.xml": archive, "result_archive_2.xml": "<archive>\n</archive>\n", "result_archive_3.xml": "",
			"2030_01_01/result_archive_4.xml.zip": zipped(archive), // after --dont_delete
			"wu_archive_1.xml":                    "<archive>\n<workunit_archive>\n", "wu_archive_4.xml.zip": "PK\x03\x04",
			"result_index_1.xml": "1     1    done\n", "wu_index_2.xml.gz": "", "copy.xml": "<archive>\n<workunit_archive>\n",
		},
	} {
		s, notes, err := collect(t, all, ".")
		if err != nil || notes != "" || counts(s) != trueCounts || causes(s) != wantCauses || fmt.Sprint(s.Outcomes) != wantOutcomes {
			t.Errorf("%s: %v %s\n%s\n%s%v", name, err, notes, counts(s), causes(s), s.Outcomes)
		}
		if s.Invalid != 1 || s.DoneWithoutReport != 2 || s.CreditPerHour.Count != 2 {
			t.Errorf("%s: got %+v", name, s)
		}
	}
}

func TestFewerColumnsTellLess(t *testing.T) {
	const byText = "16: 3 done, 3 failed, 0 unsent, 0 in progress, 0 pending, 10 unknown"
	const noState = "16: 4 done, 8 failed, 2 unsent, 0 in progress, 2 pending, 0 unknown"
	for name, c := range map[string]struct{ text, want, note string }{
		"five columns":      {asRows(false, "name", "server_state", "outcome", "exit_status", "stderr_out"), trueCounts, ""},
		"no text":           {asRows(true, allColumns[:4]...), trueCounts, ""},
		"a zip in a pipe":   {zipped(asArchive()), trueCounts, ""},
		"four columns":      {asRows(false, "name", "outcome", "exit_status", "stderr_out"), noState, ""},
		"only exit_status":  {asRows(true, "exit_status", "stderr_out"), "16: 3 done, 6 failed, 0 unsent, 0 in progress, 0 pending, 7 unknown", "7 rows"},
		"two columns":       {asRows(false, "name", "stderr_out"), byText, "for 8 rows with no text, select server_state"},
		"one column":        {asRows(false, "stderr_out"), byText, "8 rows"},
		"other numbers":     {asRows(false, "name", "batch", "hostid", "stderr_out"), byText, "without -N"},
		"another order":     {asRows(false, "name", "exit_status", "outcome", "stderr_out"), byText, "without -N"},
		"nothing reported":  {"a\t2\t0\t0\t\nb\t4\t0\t0\tNULL\n", "2: 0 done, 0 failed, 1 unsent, 1 in progress, 0 pending, 0 unknown", ""},
		"only empty texts":  {"a\t\nb\t\n", "2: 0 done, 0 failed, 0 unsent, 0 in progress, 0 pending, 2 unknown", "2 rows"},
		"no rows":           {"", counts(Summary{}), ""},
		"only the heading":  {"name\tstderr_out\n", counts(Summary{}), ""},
		"an empty archive":  {"<archive>\n</archive>\n", counts(Summary{}), ""},
		"an archive in use": {asArchive()[:len(asArchive())-40], "15: 4 done, 8 failed, 3 unsent, 0 in progress, 0 pending, 0 unknown", "ends inside a result"},
	} {
		s, notes, err := collect(t, files{"-": c.text}, "-")
		if err != nil || counts(s) != c.want || !strings.Contains(notes, c.note) || (notes == "") != (c.note == "") {
			t.Errorf("%s: %v; %s; %s", name, err, counts(s), notes)
		}
	}
}

func TestArchivesThatAreStillOpenAreReadAsFarAsTheyGo(t *testing.T) {
	gz, zipFile := gzipped(asArchive()), zipped(asArchive())
	s, notes, err := collect(t, files{"result_archive_1.xml.gz": gz[:len(gz)-4], "result_archive_2.xml.zip": zipFile[:100], "result_archive_3.xml.gz": ""}, ".")
	if err != nil || counts(s) != trueCounts || strings.Count(notes, "is cut short") != 2 {
		t.Errorf("%v; %s; %s", err, counts(s), notes)
	}
}

func TestAZippedOutputInAFolderIsNoResult(t *testing.T) {
	s, notes, err := collect(t, files{"a.txt": done(1, 1, 1).Line(), "a.zip": zipped("x", "y"), "b.txt": ""}, ".")
	if err != nil || s.Results != 2 || s.Done != 1 || s.NoReport != 1 || !strings.Contains(notes, "a.zip is passed over") {
		t.Errorf("%v; %s; %s", err, counts(s), notes)
	}
}

func TestAnAssimilatorsFolderCountsWorkunits(t *testing.T) {
	all := files{
		"7/a__file_model.pt": "PK\x03\x04", "7/a__file_log.txt": "", "7/a__file_allot_report.json": strings.TrimPrefix(done(1, 1, 10).Line(), "allot_report: "),
		"7/b__file_model.pt.gz": "x", "7/c_no_output_files": "", "7/d_error": "0xa\n", "7/e_errors": "16\n16\n",
		"7/saved_error": stored("", done(1, 1, 10).Line()),
	}
	var each []string
	for name := range all {
		each = append(each, name)
	}
	for _, paths := range [][]string{{"."}, each} {
		s, notes, err := collect(t, all, paths...)
		const want = "workunit_error 0: too many failed results, too many results\ncancelled 0: cancelled by the project\n"
		if err != nil || s.Results != 6 || s.Done != 4 || s.CreditPerHour.Count != 2 || causes(s) != want || !strings.Contains(notes, "5 workunits") {
			t.Errorf("%v; %s; %s\n%s", err, counts(s), notes, causes(s))
		}
	}
}

func TestTheOlderAssimilatorsFolderCountsWorkunits(t *testing.T) {
	s, _, err := collect(t, files{"a/errors": "c: 0x8\nc: 0x8\nd: 0x10\n", "a/a": "42", "a/b_no_output_files": "", "sample_results/e": "PK\x03\x04"}, ".")
	if err != nil || s.Results != 5 || s.Done != 3 || s.Failed != 2 {
		t.Errorf("%v; %s", err, counts(s))
	}
}

// zipThatClaims returns a zip whose one file, of 1,000 bytes, is said to have this size.
func zipThatClaims(size uint64) string {
	var packed strings.Builder
	archive := zip.NewWriter(&packed)
	out, _ := archive.CreateRaw(&zip.FileHeader{Name: "-", CompressedSize64: 1000, UncompressedSize64: size})
	fmt.Fprint(out, strings.Repeat("x", 1000))
	archive.Close()
	return packed.String()
}

func TestInputThatWouldBeMisreadOrIsTooLargeIsRefused(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"a zip bomb":         {zipThatClaims(1 << 40), "limit of 256 MB"},
		"one that hides it":  {zipThatClaims(10), "not a valid zip file"},
		"two files":          {zipped("a", "b"), "unzip it"},
		"a million entries":  {"PK\x03\x04" + strings.Repeat("PK\x01\x02", 1_000_000), "unzip it"},
		"too many rows":      {"stderr_out" + strings.Repeat("\n", maxResults+2), "limit of 1000000 results"},
		"too many archived":  {"<archive>" + resultOpens + strings.Repeat(resultCloses, maxResults+1), "limit of 1000000 results"},
		"a word for a code":  {"name\toutcome\na\t1\nb\tSuccess\n", `line 3: outcome is "Success"`},
		"mysql --raw":        {"name\toutcome\texit_status\tstderr_out\na\t1\t0\t\n<stderr_txt>\n", "line 3: it has 1 column, not 4"},
		"a table for people": {"+------+------------+\n| name | stderr_out |\n", "mysql -B"},
		"totals":             {"name\toutcome\na\t4\nb\t5\nTotal\t9\n", "line 4: a server has no such"},
		"commas, no heading": {strings.ReplaceAll(asRows(false, allColumns...), "\t", ","), "mysql -B"},
		"commas":             {strings.ReplaceAll(asRows(true, allColumns...), "\t", ","), "mysql -B"},
	} {
		if _, _, err := Collect([]string{"-"}, strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

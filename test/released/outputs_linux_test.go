package released

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"allot/internal/advice"
	"allot/internal/doctor"
	"allot/internal/summary"
	"allot/internal/testkit"
	"allot/internal/workunit"
)

// The report, and the entries that status and profile list, are among the stored formats.
func TestCommandsKeepTheirJSONFields(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testkit.Check(t, txtar.Write(txtar.Parse([]byte(readFile(t, "testdata/inputs/outputs.txtar"))), dir))

	names := slices.Concat(
		fieldsOfType[doctor.Report](t, "doctor"), // running it takes seconds, and its fields depend on the host
		fieldsOfType[summary.Summary](t, "summary"),
		fieldsOfType[workunit.Workunit](t, "workunit"),
		fieldsOfType[struct {
			Apps []advice.Advice `json:"apps"`
		}](t, "tune"),
	)
	for _, c := range []struct {
		line   string
		status int
	}{
		{"plan job.toml --host host.toml --app-config app_config.xml --app trainer", 0},
		{"plan too_large.toml --host host.toml", 1},
		{"tune job.toml --host host.toml --app trainer --write app_config.xml", 0},
		{"workunit job.toml", 0},
	} {
		args := strings.Fields(c.line + " --json")
		names = append(names, fieldsOfText(t, args[0], output(t, allotIn(t, dir, args...), c.status))...)
	}

	testkit.Check(t, os.Remove(dir+"/job.toml")) // with no job, plan shows the file alone
	alone := allotIn(t, dir, strings.Fields("plan --host host.toml --app-config app_config.xml --app trainer --json")...)
	names = append(names, fieldsOfText(t, "plan without a job", output(t, alone, 0))...)

	var log strings.Builder
	run := allotIn(t, dir, "run", "quick.toml", "--confine", "signals", "--cpus", "1", "--json")
	run.Stderr = &log
	report, err := run.Output()
	testkit.Check(t, err)
	names = append(names, fieldsOfText(t, "run", string(report))...)
	names = append(names, fieldsOfText(t, "log", lines(log.String())[0])...)
	checkNames(t, "json_outputs", names)
}

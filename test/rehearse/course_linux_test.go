package rehearse

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"allot/internal/testkit"
)

func TestALongJobIsCutShortAndSaysWhatIsUnchecked(t *testing.T) {
	t.Parallel()
	r := deskWith(t, nil, "total=40", "total=4000").rehearse("--time-limit", "10s")
	r.expectFailing()
	r.expect("run", "unchecked", "cut short", "--time-limit 0")
	r.expect("outputs", "unchecked", "result.txt")
	if r.expect("quit", "pass"); r.Finished || !slices.Contains(r.Unchecked, "outputs") {
		t.Errorf("want an unfinished task:\n%s", r.text)
	}
}

func TestSetAndAnotherGrantReachTheProgram(t *testing.T) {
	t.Parallel()
	d := deskWith(t, nil, "[[input]]", "params = {total = 4000}\n[[input]]", "total=40", "total=$ALLOT_PARAM_TOTAL",
		": begin", `echo $ALLOT_CPUS >> grants; [ $done = 0 ] || [ "$(cat grants | tr '\n' ' ')" = "0.5 1.5 " ] || exit 7`)
	r := d.rehearse("--set", "total=32", "--grants", "0.5,1.5", "--time-limit", "0")
	r.expect("run", "pass", "2 starts")
}

const stockJob = `<job_desc><task>
  <application>worker</application>
  <command_line>in out</command_line>
  <checkpoint_filename>saved</checkpoint_filename>
  <fraction_done_filename>fraction</fraction_done_filename>
</task></job_desc>`

const stockWorker = `#!/bin/sh
done=0
[ ! -f saved ] || read done < saved
trap 'echo $done > saved; exit 1' TERM
while [ $done -lt 32 ]; do sleep 0.25; done=$((done + 1)); echo 0.$((done * 28 + 100)) > fraction; done
cat "$1" table > "$2"
`

func TestAJobXMLIsRehearsedWithItsFlags(t *testing.T) {
	t.Parallel()
	d := newDesk(t, map[string]string{"job.xml": stockJob, "worker": stockWorker, "in": "1", "table": "2"})
	r := d.rehearse("--time-limit", "0", "--with-file", "table", "--with-input", "in", "--with-output", "out")
	r.expectFailing()
	r.expect("restart", "pass")
	r.expect("outputs", "pass", "out")
}

func TestAnExistingAppVersionIsRehearsedAsItsVersionXMLSays(t *testing.T) {
	t.Parallel()
	const version = `<version>
  <file><physical_name>wrapper_26018</physical_name><main_program/></file>
  <file><physical_name>job_1.xml</physical_name><logical_name>job.xml</logical_name></file>
  <file><physical_name>worker_1</physical_name><logical_name>worker</logical_name></file>
  <file><physical_name>table_1</physical_name><logical_name>table</logical_name>COPY</file>
</version>`
	rehearse := func(flag string) result {
		d := newDesk(t, map[string]string{
			"version.xml": strings.Replace(version, "COPY", flag, 1), "wrapper_26018": "", "job_1.xml": stockJob,
			"worker_1": strings.Replace(stockWorker, "-lt 32", "-lt 1", 1), "table_1": "2", "in": "1",
		})
		testkit.Check(t, os.Chmod(filepath.Join(d.folder, "worker_1"), 0o755))
		return d.rehearse("job_1.xml", "--with-input", "in", "--with-output", "out")
	}
	rehearse("<copy_file/>").without("progress").expectFailing()
	rehearse("").expect("files", "fail", "read table by its plain name", "<copy_file/>")
}

func TestCtrlCLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	d := deskWith(t, nil, "total=40", "total=4000", ": begin", "setsid sleep 1000 & touch started")
	command := d.command("--time-limit", "0")
	testkit.Check(t, command.Start())
	testkit.WaitFor(t, "the step to start", func() bool {
		found, _ := filepath.Glob(filepath.Join(d.temp, "*", "slots", "0", "started"))
		return len(found) > 0
	})
	testkit.Check(t, testkit.SignalChild(command.Process, syscall.SIGINT))
	if _ = command.Wait(); command.ProcessState.ExitCode() != 130 {
		t.Errorf("it ended with %v", command.ProcessState)
	}
	d.expectNothingLeft()
}

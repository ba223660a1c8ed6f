package realclient

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// A shell script stands in for the wrapper, so that a fault here is the harness's own.
const script = `#!/bin/sh
[ "$1" = fail ] && { echo "as asked <&>" >&2; exit 7; }
output=$(sed 's/<[^>]*>//g' output)
{ cat input; greet; id -u; grep -c : /proc/net/dev; grep '<ncpus>' init_data.xml; } >"$output"
echo 0 >boinc_finish_called
`

func TestTasksTravelToAnIsolatedClientAndBack(t *testing.T) {
	t.Parallel()
	programs := t.TempDir()
	bin := filepath.Join(programs, "bin")
	testkit.Check(t, os.Mkdir(bin, 0o755))
	testkit.Check(t, os.WriteFile(filepath.Join(bin, "app"), []byte(script), 0o755))
	testkit.Check(t, os.WriteFile(filepath.Join(bin, "greet"), []byte("#!/bin/sh\necho mounted"), 0o755))
	c := Start(t,
		Setup{App: App{Program: filepath.Join(bin, "app"), CPUs: 0.75, GPU: true}, Programs: programs},
		Task{Name: "good", Inputs: []File{{Name: "input", Text: "sent\n", Copy: true}}, Outputs: []string{"output"}},
		Task{Name: "bad", CommandLine: "fail"})

	if result := c.WaitForResult("good"); !result.Succeeded() {
		t.Errorf("the good task gave %+v", result)
	}
	output, _ := c.Project.Upload("good", "output")
	words := strings.Fields(output)
	if len(words) != 5 || words[0] != "sent" || words[1] != "mounted" || words[2] == "0" || words[3] != "1" ||
		words[4] != "<ncpus>0.750000</ncpus>" {
		t.Errorf("want the input, the greeting, a user that is not root, 1 interface and the grant; got %q", output)
	}
	if result := c.WaitForResult("bad"); result.Succeeded() || result.ExitStatus != 7 || result.Stderr != "as asked <&>" {
		t.Errorf("the bad task gave %+v", result)
	}
	if log := c.EventLog(); !strings.Contains(log, "Starting task good") {
		t.Errorf("the event log lacks the task's start:\n%s", log)
	}
}

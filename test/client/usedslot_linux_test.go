package client

import (
	"archive/tar"
	"bytes"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
)

// The last step packs its own slot, once the client has recorded the first step's end there.
// tar exits with 1 if a file changes while it is read.
const packingJob = `
[[unpack]]
archive = "in.tar"
optional = true

[[step]]
[step.workers]
units = 3
max = 1
command = ["sh", "-c", "seq 2000000 >/dev/null; echo $0", "${unit}"]
stdout = "units"

[[step]]
command = ["sh", "-c", 'until test -e boinc_task_state.xml; do sleep 0.1; done; tar cf "$0" --ignore-failed-read *; test $? -le 1', "${file:slot.tar}"]
`

// without returns a tar that lacks the entries of some names, and the names that are left.
func without(t *testing.T, archive string, dropped ...string) (smaller string, names []string) {
	var data bytes.Buffer
	in, out := tar.NewReader(strings.NewReader(archive)), tar.NewWriter(&data)
	for header, err := in.Next(); err != io.EOF; header, err = in.Next() {
		testkit.Check(t, err)
		if !slices.Contains(dropped, header.Name) {
			names = append(names, header.Name)
			testkit.Check(t, out.WriteHeader(header))
			_, err = io.Copy(out, in)
			testkit.Check(t, err)
		}
	}
	testkit.Check(t, out.Close())
	return data.String(), names
}

func TestArchiveOfAUsedSlotChangesNoResult(t *testing.T) {
	testkit.Heavy(t, "it runs three tasks under the client")
	t.Parallel()
	outputs := []string{"units", "slot.tar"}
	c := realclient.Start(t, realclient.Setup{App: realclient.Wrapped(t, packingJob)}, realclient.Task{Name: "first", Outputs: outputs})
	c.WaitForSuccess("first")
	slot, _ := c.Project.Upload("first", "slot.tar")
	withOutputLink, _ := without(t, slot, "main", "units")
	bookkeeping, names := without(t, withOutputLink, "slot.tar")
	if !slices.Contains(names, "allot_units.log") || !slices.Contains(names, "boinc_task_state.xml") {
		t.Fatalf("the slot had only %q", names)
	}

	c.Send(realclient.Task{Name: "second", Outputs: outputs, Inputs: []realclient.File{{Name: "in.tar", Text: bookkeeping}}},
		realclient.Task{Name: "third", Outputs: outputs, Inputs: []realclient.File{{Name: "in.tar", Text: withOutputLink}}})
	second, _ := c.WaitForSuccess("second")
	if units, _ := c.Project.Upload("second", "units"); units != "0\n1\n2\n" {
		t.Errorf("the units that ran: %q", units)
	}
	for _, name := range names {
		if !strings.Contains(second.Stderr, strconv.Quote(name)) {
			t.Errorf("the log does not say that %s was left out", name)
		}
	}
	if third := c.WaitForResult("third"); third.Succeeded() || !strings.Contains(third.Stderr, `entry "slot.tar"`) {
		t.Errorf("an entry with the name of an output's link gave status %d and the log:\n%s", third.ExitStatus, third.Stderr)
	}
}

package client

import (
	"os"
	"testing"
	"time"

	"allot/internal/testkit/images"
	"allot/internal/testkit/realclient"
)

// The first run changes the image's files, and computes until it is told to stop. The second says what it finds.
// Each leaves a locked folder, which the client could not empty.
const imageProgram = `#!/bin/sh
if [ -e checkpoint ]; then
	cat checkpoint /var/state/note
	ls ` + images.Kept + ` ` + images.Removed + ` 2>/dev/null
	chmod 0 /var/state
	exit
fi
ls ` + images.Kept + ` ` + images.Removed + ` 2>/dev/null
mkdir -p /var/state /var/locked/inner
chmod 0 /var/locked
echo "written outside the slot" >/var/state/note
rm ` + images.Kept + `
trap 'echo "saved at the quit" >checkpoint; exit' TERM
for child in 1 2 3; do
	while :; do :; done &
done
echo 0.5 >allot_progress
wait
`

const imageJob = `
[[step]]
image = "app.tar"
checkpoint_file = "checkpoint"
stdout = "found"
`

func TestAnImageKeepsItsGrantAndItsFilesAcrossARestart(t *testing.T) {
	t.Parallel()
	image := images.Build(t, images.Config{Entrypoint: []string{"/opt/program"}}, images.Program("opt/program", imageProgram))
	app := realclient.Wrapped(t, imageJob, realclient.File{Name: "app.tar", Path: image.Archive(images.DockerArchive)})
	app.CPUs = 0.1
	outputs := []string{"found"}
	c := realclient.Start(t, realclient.Setup{App: app, Favoured: true},
		realclient.Task{Name: "finished", Outputs: outputs}, realclient.Task{Name: "aborted", Outputs: outputs})
	isBusy := func(s realclient.Status) bool { return s.Reported() > 0.4 }
	finished := c.WaitWhileRunning("finished", "the first task to compute", isBusy)
	aborted := c.WaitWhileRunning("aborted", "the second task to compute", isBusy)
	expectHeldTo(t, c, 2*app.CPUs)

	// The second task never runs again, so its slot must be fit to delete as the quit has left it.
	c.Suspend("aborted")
	c.Stop()
	if _, err := os.Stat(c.SlotFile(finished, "checkpoint")); err != nil {
		t.Errorf("the program did not save at the quit: %v", err)
	}
	c.Start()
	c.Abort("aborted")

	result, _ := c.WaitForSuccess("finished")
	const want = images.Kept + "\nsaved at the quit\nwritten outside the slot\n"
	if found, _ := c.Project.Upload("finished", "found"); found != want {
		t.Errorf("the two runs found %q, want %q", found, want)
	}
	if starts := realclient.FullReport(t, result).Starts; starts != 2 {
		t.Errorf("the task started %d times", starts)
	}
	c.WaitForEmptySlot(finished)
	// The client deletes the slot of a task that was aborted at rest only when it next starts, or needs the slot.
	c.WaitFor("the client to forget the second task", func() bool { c.Update(); return c.Status("aborted").Name == "" })
	c.Stop()
	c.Start()
	c.WaitForEmptySlot(aborted)
}

// expectHeldTo waits until the client's busy tasks have used two CPU seconds, at no more than their grant.
// Allot pays back what a task takes while the machine stalls, so a share that is too high is measured for longer.
func expectHeldTo(t *testing.T, c *realclient.Client, grant float64) {
	t.Helper()
	var used, share float64
	start, before := time.Now(), c.CPUSeconds()
	defer func() { t.Logf("%.2f CPU seconds at %.3f CPUs, with a grant of %g", used, share, grant) }()
	c.WaitFor("the tasks to keep within their grant", func() bool {
		used = c.CPUSeconds() - before
		share = used / time.Since(start).Seconds()
		return used >= 2 && share <= 1.15*grant
	})
}

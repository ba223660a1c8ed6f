package science

import (
	"slices"
	"testing"

	"allot/internal/testkit/realclient"
)

const tinyJob = `
files = ["empty", "salt & pepper.txt", "changing.txt"]
params = { name = "nobody" }

[[input]]
name = "start & end.txt"

[[output]]
name = "all & more.txt"
max_size = "1KB"

[[output]]
name = "absent.txt"
optional = true

[[step]]
command = ["sh", "${file:join.sh}", "${param:name}"]
`

const joinScript = `{ printf '%s\n' "$1"; cat empty 'salt & pepper.txt' 'start & end.txt' changing.txt; } >'all & more.txt'`

func TestANewVersionDownloadsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "tiny")
	f.write("job.toml", tinyJob)
	f.write("join.sh", joinScript)
	f.write("empty", "")
	f.write("salt & pepper.txt", "spice\n")
	c := realclient.Start(t, realclient.Setup{})

	const name = `o'brien\x`
	runVersion := func(version string) release {
		f.write("changing.txt", "app of "+version+"\n")
		f.write("start & end.txt", "input of "+version+"\n")
		r := f.release(version, "--set", "name="+name)
		task := r.submit(c, "tiny_"+version, 1)
		c.WaitForSuccess(task)
		want := name + "\nspice\ninput of " + version + "\napp of " + version + "\n"
		if got, _ := c.Project.Upload(task, "all & more.txt"); got != want {
			t.Errorf("version %s uploaded %q, want %q", version, got, want)
		}
		if got, uploaded := c.Project.Upload(task, "absent.txt"); uploaded {
			t.Errorf("version %s uploaded %q for an output that it did not write", version, got)
		}
		return r
	}

	first := runVersion("1.00")
	before := c.Project.Downloaded()
	if got := slices.Sorted(slices.Values(before)); !slices.Equal(got, first.physicalNames()) {
		t.Errorf("for 1.00 the client downloaded %q, want %q", got, first.physicalNames())
	}

	second := runVersion("1.01")
	want := []string{second.Inputs[0].Physical}
	for _, file := range second.Versions[0].Files {
		if file.Name == "changing.txt" {
			want = append(want, file.Physical)
		}
	}
	slices.Sort(want)
	if got := slices.Sorted(slices.Values(c.Project.Downloaded()[len(before):])); !slices.Equal(got, want) {
		t.Errorf("for 1.01 the client downloaded %q, want only the changed file and the new input: %q", got, want)
	}
}

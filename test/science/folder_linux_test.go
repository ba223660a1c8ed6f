package science

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
)

// folder is where a scientist keeps a job.
type folder struct {
	t        *testing.T
	dir, app string
	project  string // where its releases go
	slots    int    // the share of a busy machine that its commands get, as for testkit.ShareOfCPU
}

func newFolder(t *testing.T, app string) folder {
	testkit.Heavy(t, "it releases or rehearses a job")
	f := folder{t, filepath.Join(testkit.TempDir(t), "examples", app), app, t.TempDir(), 2}
	testkit.Check(t, os.MkdirAll(f.dir, 0o755))
	return f
}

// copyExample leaves behind what git ignores, such as the files of a run in the checkout. The Python package
// is where the job expects it. An archive, if one is given, becomes the example's env.tar.gz.
func copyExample(t *testing.T, name, archive string) folder {
	f := newFolder(t, name)
	const copying = `cd "$1" && git ls-files -z --cached --others --exclude-standard "examples/$2" python/allot |
		tar -c --null -T - | tar -x -C "$3/../.."`
	run(t, "bash", "-o", "pipefail", "-c", copying, "", testkit.Root(), name, f.dir)
	if archive != "" {
		testkit.Check(t, os.Symlink(archive, filepath.Join(f.dir, "env.tar.gz")))
	}
	return f
}

func (f folder) write(name, text string) {
	testkit.Check(f.t, os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o644))
}

// sandboxed adds a [sandbox] table with these keys to the job.
func (f folder) sandboxed(keys ...string) folder {
	job, err := os.ReadFile(filepath.Join(f.dir, "job.toml"))
	testkit.Check(f.t, err)
	f.write("job.toml", string(job)+"\n[sandbox]\n"+strings.Join(keys, "\n"))
	return f
}

// contents describes each entry of the folder, and of the Python package beside it.
func (f folder) contents() (lines []string) {
	testkit.Check(f.t, filepath.Walk(filepath.Join(f.dir, "..", ".."), func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		var text []byte
		if info.Mode().IsRegular() {
			text, err = os.ReadFile(path)
		}
		lines = append(lines, fmt.Sprintf("%s %v %v %.8x", path, info.Mode(), info.ModTime(), sha256.Sum256(text)))
		return err
	}))
	return lines
}

// allot runs a command in the folder, and decodes its JSON.
func (f folder) allot(answer any, args ...string) {
	f.t.Helper()
	var output, log bytes.Buffer
	command := exec.Command(testkit.Allot(f.t), append(args, "--json")...)
	command.Dir, command.Stdout, command.Stderr = f.dir, &output, &log
	giveShare := testkit.ShareOfCPU(f.t, f.slots)
	testkit.Check(f.t, command.Start())
	// A short command may have ended already, and then needs no share.
	_ = giveShare(command.Process.Pid)
	if err := command.Wait(); err != nil {
		f.t.Fatalf("%s: %v\n%s\n%s", command, err, &log, &output)
	}
	testkit.Check(f.t, json.Unmarshal(output.Bytes(), answer))
}

// release is what "allot release" says that it wrote.
type release struct {
	CreateWork []string       `json:"create_work"`
	Inputs     []releasedFile `json:"inputs"`
	Versions   []struct {
		Files []releasedFile `json:"files"`
	} `json:"versions"`

	project string
}

type releasedFile struct {
	Name     string `json:"name"`
	Source   string `json:"source"`
	Physical string `json:"physical_name"`
}

func (f folder) release(version string, flags ...string) release {
	f.t.Helper()
	r := release{project: f.project}
	f.allot(&r, append([]string{"release", "--app", f.app, "--version", version, "-o", f.project}, flags...)...)
	return r
}

// submit has the mock project make a task from the release, for a host with so many CPUs, and returns its name.
func (r release) submit(c *realclient.Client, workunit string, hostCPUs float64) (task string) {
	staged := map[string]string{}
	for _, input := range r.Inputs {
		staged[input.Physical] = input.Source
	}
	return c.Submit(realclient.Submission{
		Tree: r.project, CreateWork: append([]string{"--wu_name", workunit}, r.CreateWork...), Staged: staged, HostCPUs: hostCPUs,
	})
}

// physicalNames lists, in order, all that a host needs for a task.
func (r release) physicalNames() (names []string) {
	for _, file := range slices.Concat(r.Versions[0].Files, r.Inputs) {
		names = append(names, file.Physical)
	}
	slices.Sort(names)
	return names
}

package rehearse

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"allot/internal/testkit"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "12") // the jobs mostly sleep
	flag.Parse()
	os.Exit(m.Run())
}

// desk is a scientist's folder, which the user who rehearses owns and could change.
type desk struct {
	t            *testing.T
	folder, temp string
	env          []string // further variables for the command
}

// newDesk writes the files, with DESK in them replaced by the folder's path.
func newDesk(t *testing.T, files map[string]string) *desk {
	top := testkit.TempDir(t)
	d := &desk{t: t, folder: filepath.Join(top, "my job"), temp: filepath.Join(top, "temp")}
	testkit.Check(t, os.Mkdir(d.temp, 0o755))
	for name, text := range files {
		path := filepath.Join(d.folder, name)
		testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		testkit.Check(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "DESK", d.folder)), 0o644))
	}
	return d
}

func (d *desk) addFakeApp() {
	testkit.Check(d.t, os.Symlink(testkit.FakeApp(d.t), filepath.Join(d.folder, "fakeapp")))
}

func (d *desk) command(args ...string) *exec.Cmd {
	command := exec.Command(testkit.Allot(d.t), append([]string{"rehearse"}, args...)...)
	command.Dir, command.Env = d.folder, []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + d.temp, "HOME=" + d.folder, "MY_OWN=1"}
	command.Env = append(command.Env, d.env...)
	if os.Getuid() == 0 {
		testkit.Check(d.t, filepath.WalkDir(filepath.Dir(d.folder), func(path string, _ fs.DirEntry, _ error) error {
			return os.Lchown(path, testkit.Nobody, testkit.Nobody)
		}))
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: testkit.Nobody, Gid: testkit.Nobody}}
	}
	return command
}

// contents describes each file by all that a write would change.
func (d *desk) contents() map[string]string {
	found := map[string]string{}
	testkit.Check(d.t, filepath.Walk(d.folder, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			found[path] = fmt.Sprint(info.Mode(), info.Size(), info.ModTime())
		}
		return err
	}))
	return found
}

type check struct {
	Name, Status, Detail string
	OK                   bool
}

type result struct {
	t         *testing.T
	text      string
	OK        bool
	Finished  bool
	Checks    []check
	Unchecked []string
}

// rehearse also checks what holds for every job: the exit status, and that nothing is changed or left behind.
func (d *desk) rehearse(args ...string) result {
	d.t.Helper()
	command, before := d.command(append([]string{"--json"}, args...)...), d.contents()
	var narration strings.Builder
	command.Stderr = &narration
	output, err := command.Output()
	r := result{t: d.t, text: narration.String() + string(output)}
	if json.Unmarshal(output, &r) != nil || r.OK != (err == nil) || command.ProcessState.ExitCode() > 1 {
		d.t.Fatalf("it ended with %v:\n%s", err, r.text)
	}
	if r.OK == slices.ContainsFunc(r.Checks, func(c check) bool { return !c.OK }) {
		d.t.Errorf("the verdict does not follow from the checks:\n%s", r.text)
	}
	if after := d.contents(); !maps.Equal(before, after) {
		d.t.Errorf("the scientist's folder has changed from\n%v\nto\n%v", before, after)
	}
	d.expectNothingLeft()
	return r
}

func (d *desk) expectNothingLeft() {
	d.t.Helper()
	if left, _ := os.ReadDir(d.temp); len(left) > 0 {
		d.t.Errorf("%s is left in the temporary folder", left[0].Name())
	}
	folders, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range folders {
		if folder, _ := os.Readlink(link); strings.HasPrefix(folder, d.temp) {
			d.t.Errorf("a process is left: %s", link)
		}
	}
}

func (r result) expect(name, status string, phrases ...string) {
	r.t.Helper()
	i := slices.IndexFunc(r.Checks, func(c check) bool { return c.Name == name })
	if i < 0 || r.Checks[i].Status != status || r.Checks[i].OK != (status != "fail") {
		r.t.Fatalf("want %s for %s:\n%s", status, name, r.text)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.Checks[i].Detail, phrase) {
			r.t.Errorf("%s does not mention %q: %s", name, phrase, r.Checks[i].Detail)
		}
	}
}

func (r result) without(name string) result {
	r.Checks = slices.DeleteFunc(slices.Clone(r.Checks), func(c check) bool { return c.Name == name })
	return r
}

// expectFailing fails the test unless exactly these checks fail.
func (r result) expectFailing(names ...string) {
	r.t.Helper()
	var failing []string
	for _, c := range r.Checks {
		if !c.OK {
			failing = append(failing, c.Name)
		}
	}
	if !slices.Equal(failing, names) {
		r.t.Errorf("%q fail, want %q:\n%s", failing, names, r.text)
	}
}

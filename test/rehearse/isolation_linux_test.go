package rehearse

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/images"
)

const (
	lastKey     = `memory = "20MB"` // of the sound job
	withSandbox = lastKey + "\n[sandbox]\n"
	withImage   = lastKey + "\nimage = 'app.tar'\n"
)

// addImage writes an image with BusyBox. It has a gcc and a /usr/local, which a rehearsal must not take for the host's.
func (d *desk) addImage(config images.Config, extra ...images.Entry) {
	busybox, err := os.ReadFile(images.BusyBox(d.t))
	testkit.Check(d.t, err)
	layer := images.Entries{images.Program("opt/busybox", string(busybox))}
	for _, name := range []string{"sh", "cat", "sleep", "ln", "rm", "mkdir"} {
		layer = append(layer, images.Symlink("bin/"+name, "/opt/busybox"))
	}
	layer = append(layer, images.Program("usr/bin/gcc", "#!/bin/sh\n"), images.File("usr/local/share/table", "1\n"))
	im := images.Image{Layers: []images.Entries{append(layer, extra...)}, Config: config}
	testkit.Check(d.t, os.WriteFile(filepath.Join(d.folder, "app.tar"), im.OCI().Tar(), 0o644))
}

// rehearseInNamespaces skips the test on a host that gives the task no root of its own.
func (d *desk) rehearseInNamespaces(args ...string) result {
	d.t.Helper()
	r := d.rehearse(append(args, "--time-limit", "0")...)
	lacksThem := slices.ContainsFunc(r.Checks, func(c check) bool {
		return strings.Contains(c.Detail, "a host that enforces more") || strings.Contains(c.Detail, "allow user namespaces")
	})
	testkit.Need(d.t, !lacksThem, "allow user namespaces: "+r.text)
	return r
}

func (r result) expectAllToPass() {
	r.t.Helper()
	for _, c := range r.Checks {
		r.expect(c.Name, "pass")
	}
}

// The checkpoint that the step resumes from lies in the sandbox's /tmp, and its output is one that the client links.
func TestASoundJobPassesInTheSandbox(t *testing.T) {
	t.Parallel()
	d := deskWith(t, nil, lastKey, "upload = ['result.txt']\n"+withSandbox+"required = true",
		`"${file:start.txt}"]`, `"${file:start.txt}", "${file:result.txt}"]`, "> result.txt", `> "$2.new"; mv "$2.new" "$2"`,
		"[ ! -f saved ] || read done < saved", "[ ! -f /tmp/n ] || read done < /tmp/n", "echo $done > saved;", "echo $done > /tmp/n; echo > saved;",
		": begin", "echo x > /dev/shm/a && cat /dev/shm/a && mkdir -p /tmp/a/b && ln -sf /tmp/a/b/c c && echo x > c && rm c || exit 1")
	r := d.rehearseInNamespaces()
	r.expectAllToPass()
	r.expect("sandbox", "pass", "files enforced, network enforced")
}

func TestASoundJobPassesInAnImage(t *testing.T) {
	t.Parallel()
	d := deskWith(t, nil, lastKey, withImage,
		"[ ! -f saved ] || read done < saved", "[ ! -f /opt/n ] || read done < /opt/n", "echo $done > saved;", "echo $done > /opt/n; echo > saved;",
		": begin", "gcc && cat /usr/local/share/table && mkdir -p /var/a && ln -sf /var/a/c c && echo x > c && rm c && [ ! -e /etc/os-release ] || exit 1\n"+
			"ln -sfn / /var/a/left # when Allot deletes this link, it does not write to the host's root")
	d.addImage(images.Config{})
	r := d.rehearseInNamespaces()
	r.expectAllToPass()
	r.expect("image", "pass", "step 1 (sh) ran in app.tar")
}

func TestWhatTheSandboxDeniesIsNamedWithItsKey(t *testing.T) {
	t.Parallel()
	data := testkit.TempDir(t)
	testkit.Check(t, os.WriteFile(filepath.Join(data, "genome"), nil, 0o644))
	testkit.Check(t, os.Chmod(data, 0o777))
	inData := strings.NewReplacer("DATA", data)
	for _, c := range []struct {
		name, keys, script string
		status             string
		mention            []string
		failing            []string
	}{
		{"a read", "", "cat DATA/genome || exit 1", "fail", []string{"reading DATA/genome", "`read` in [sandbox]"}, []string{"run", "sandbox"}},
		{"a read that is done without", "", "cat DATA/genome", "warning", []string{"reading DATA/genome"}, nil},
		{"an allowed read", "read = ['DATA']", "cat DATA/genome || exit 1", "pass", nil, nil},
		{"a write", "read = ['DATA']", "echo > DATA/a || exit 1", "fail", []string{"writing DATA/a", "`write` in [sandbox]"}, []string{"run", "sandbox"}},
		{"an allowed write", "write = ['DATA']", "echo > DATA/b || exit 1", "pass", nil, nil},
		{"a write to the project's folder", "", `echo > "$ALLOT_PROJECT_DIR/a" || exit 1`, "fail", []string{"projects/rehearsal/a", "`write`"}, []string{"run", "sandbox"}},
		{"a folder that is not there", "write = ['DATA/none']", ":", "warning", []string{"DATA/none does not exist"}, nil},
		{"a path to the desk", "", "cat 'DESK/notes.txt' || exit 1", "fail", []string{"my job/notes.txt"}, []string{"run", "files", "sandbox"}},
		{"a folder that volunteers lack", "read = ['DESK']", "cat 'DESK/notes.txt' || exit 1", "warning", []string{"--host-has"}, []string{"run", "files"}},
		{"a write to the desk", "write = ['DESK']", "echo > 'DESK/a'; ln -s 'DESK/b' /tmp/b; echo > /tmp/b; ln -s 'DESK/c' c; echo > c", "pass", nil, nil},
		{"a failure on the network", "", "echo Network is unreachable >&2; exit 1", "unchecked", []string{"not seen to be denied", "[sandbox], network = true"}, []string{"run"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			d := deskWith(t, nil, "total=40", "total=1", lastKey, withSandbox+inData.Replace(c.keys), ": begin", inData.Replace(c.script))
			r := d.rehearseInNamespaces("--host-has", data)
			for i := range c.mention {
				c.mention[i] = inData.Replace(c.mention[i])
			}
			r.expect("sandbox", c.status, c.mention...)
			r.without("progress").expectFailing(c.failing...)
		})
	}
}

func TestTheFlagPutsAJobXMLInTheSandbox(t *testing.T) {
	t.Parallel()
	d := newDesk(t, map[string]string{"job.xml": stockJob, "worker": "#!/bin/sh\necho > ../../left || exit 1\n"})
	d.rehearse().expect("run", "pass")
	d.rehearseInNamespaces("--sandbox").expect("sandbox", "fail", "/left", "allot convert")
}

func TestAnOutputThatTheSandboxStillKeepsIsMeasured(t *testing.T) {
	t.Parallel()
	d := deskWith(t, nil, lastKey, "upload = ['result.txt']\n"+withSandbox, `"${file:start.txt}"]`, `"${file:start.txt}", "${file:result.txt}"]`,
		": begin", `seq 1000 > "$2"; exit 1`)
	d.rehearseInNamespaces().expect("outputs", "fail", `"result.txt" is too large`)
}

func TestEachDefectOfAnImageIsNamed(t *testing.T) {
	t.Parallel()
	const entryPointJob = "[[step]]\nimage = 'app.tar'\n"
	inApp := images.Config{Entrypoint: []string{"sh", "-c", "cat model.txt"}, WorkingDir: "/app"}
	for _, c := range []struct {
		name, job     string
		config        images.Config
		check, status string
		mention       string
	}{
		{"an entry point in the sandbox", entryPointJob + "[sandbox]", images.Config{Cmd: []string{"gcc"}}, "image", "pass", "ran in app.tar"},
		{"no entry point", entryPointJob, images.Config{}, "image", "fail", "has no entry point; give step 1 (app.tar) a command"},
		{"a program of the host", entryPointJob + "command = ['awk']", images.Config{}, "image", "fail", "wanted awk, which is not in its image"},
		{"another working folder", entryPointJob, inApp, "image", "fail", `model.txt in the slot, where it starts, and the image has that in /app`},
		{"that working folder", entryPointJob + "dir = '/app'", inApp, "image", "pass", "ran in app.tar"},
		{"a program in that folder", entryPointJob + "dir = '/app'\ncommand = ['./run.sh']", inApp, "image", "pass", "ran in app.tar"},
		{"a script in another folder", entryPointJob + "command = ['sh', '-c', './run.sh']", inApp, "image", "fail", "run.sh in the slot, where it starts"},
		{"a module in another folder", entryPointJob + "command = ['sh', '-c', 'echo No module named helper >&2; exit 1']", inApp, "image", "fail", "has /app/helper.py; add /app to PYTHONPATH"},
		{"an output in the image", entryPointJob + "dir = '/app'\ncommand = ['sh', '-c', 'echo > sum']\n[[output]]\nname = 'sum'", inApp, "outputs", "fail", "wrote /app/sum inside its image"},
		{"an unshipped file", entryPointJob + "command = ['sh', '-c', 'cat notes.txt']", images.Config{}, "files", "fail", "notes.txt, which is beside the job"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, map[string]string{"job.toml": c.job, "notes.txt": "x"})
			d.addImage(c.config, images.File("app/model.txt", "1"), images.File("app/helper.py", ""), images.Program("app/run.sh", "#!/bin/sh\n"))
			r := d.rehearseInNamespaces().without("progress")
			if strings.Contains(r.text, "not in its image") && !strings.Contains(c.mention, "not in its image") {
				t.Errorf("the image is said to lack what it has: %s", r.text)
			}
			if r.expect(c.check, c.status, c.mention); c.status == "fail" {
				r.expectFailing("run", c.check)
			} else {
				r.expectFailing()
			}
		})
	}
}

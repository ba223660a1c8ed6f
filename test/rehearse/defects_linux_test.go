package rehearse

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
)

const soundJob = `
files = ["settings.txt"]

[[input]]
name = "start.txt"

[[output]]
name = "result.txt"
max_size = "1kB"

[[step]]
command = ["sh", "run.sh", "${file:start.txt}"]
checkpoint_file = "saved"
memory = "20MB"
`

// soundScript counts for about ten seconds, and saves when it is told to. A defect replaces a part of it.
const soundScript = `
total=40 done=0
[ ! -f saved ] || read done < saved
trap 'echo $done > saved; exit 1' TERM
read greeting < settings.txt
: begin
while [ $done -lt $total ]; do
	sleep 0.25
	done=$((done + 1))
	echo $done/$total > "$ALLOT_PROGRESS_FILE"
done
echo $greeting $(cat "$1") > result.txt
`

// soundFiles has what a run at the desk leaves, which must neither be shipped nor be missed.
var soundFiles = map[string]string{"settings.txt": "hello\n", "start.txt": "world\n", "saved": "39\n", "result.txt": "old\n", "notes.txt": "x\n"}

// deskWith makes the sound job with replacements, in pairs, in either of its two texts.
func deskWith(t *testing.T, files map[string]string, changes ...string) *desk {
	for i := 0; i < len(changes); i += 2 {
		if !strings.Contains(soundJob+soundScript, changes[i]) {
			t.Fatalf("the sound job has no %q", changes[i])
		}
	}
	replacer := strings.NewReplacer(changes...)
	all := map[string]string{"job.toml": replacer.Replace(soundJob), "run.sh": replacer.Replace(soundScript)}
	maps.Copy(all, soundFiles)
	maps.Copy(all, files)
	d := newDesk(t, all)
	d.addFakeApp()
	return d
}

func TestASoundJobPassesEveryCheck(t *testing.T) {
	t.Parallel()
	const bare = `[ -z "$MY_OWN" ] && [ "$HOME" -ef allot_home ] || exit 9; case $1 in ../../projects/*) ;; *) exit 8 ;; esac`
	r := deskWith(t, nil, ": begin", bare).rehearse("--time-limit", "0")
	for _, c := range r.Checks {
		r.expect(c.Name, "pass")
	}
	if r.expect("run", "pass", "2 starts"); !r.Finished || len(r.Checks) != 13 || !strings.Contains(r.text, "grant of 1 CPU\n") {
		t.Errorf("want a finished task and 13 checks:\n%s", r.text)
	}
}

func TestACheckpointMayBeAFolderThatIsRenamedIntoPlace(t *testing.T) {
	t.Parallel()
	d := deskWith(t, nil, "[ ! -f saved ] || read done < saved", "[ ! -d saved ] || read done < saved/n", "echo $done > saved;", "mkdir new; echo $done > new/n; mv new saved;")
	d.rehearse("--time-limit", "0").expect("restart", "pass")
}

func TestTheHostsTemporaryFilesAreNotChangedAndNewOnesAreNamed(t *testing.T) {
	t.Parallel()
	d := deskWith(t, map[string]string{"../old": "mine"}, "total=40", "total=1", ": begin", "echo x | tee 'DESK/../old' 'DESK/../new'")
	d.rehearse().expect("files", "warning", "/old, which a volunteer's task cannot", "/new on this host")
	if text, _ := os.ReadFile(filepath.Join(d.folder, "../old")); string(text) != "mine" {
		t.Errorf("the file now holds %q", text)
	}
}

func TestEachDefectIsFoundAndNamed(t *testing.T) {
	t.Parallel()
	const (
		short       = "total=1 done=0"
		long        = "total=40 done=0"
		withFakeApp = `files = ["settings.txt", "fakeapp"]`
		files       = `files = ["settings.txt"]`
	)
	for _, c := range []struct {
		name    string
		changes []string
		files   map[string]string
		args    []string
		check   string
		status  string
		mention []string
		omit    string // from the whole output
		alsoRun bool   // the defect fails the task
	}{
		{name: "an unshipped file fails the task", changes: []string{": begin", "cat table.csv || exit 1"}, files: map[string]string{"table.csv": "1"},
			check: "files", status: "fail", mention: []string{"table.csv", "add that to files"}, alsoRun: true},
		{name: "an unshipped file is done without", changes: []string{long, short, ": begin", "cat lib/extra.sh"}, files: map[string]string{"lib/extra.sh": ""},
			check: "files", status: "fail", mention: []string{"lib/extra.sh"}},
		{name: "an unshipped file is only looked for", changes: []string{long, short, ": begin", "[ ! -f notes.txt ] || rm notes.txt"},
			check: "files", status: "warning", mention: []string{"looked for notes.txt"}},
		{name: "a missing program in a pipeline", changes: []string{long, short, ": begin", "solver9 | sort; echo atom type CX: not found >&2"},
			check: "host", status: "warning", mention: []string{"wanted solver9, which"}},
		{name: "an upload is written over its link", changes: []string{long, short, `memory = "20MB"`, `upload = ["result.txt"]`},
			check: "outputs", status: "fail", mention: []string{"${file:result.txt}"}},
		{name: "a late failure is not the restart's", changes: []string{`checkpoint_file = "saved"`, "", ": begin", "trap - TERM; sleep 8; cat nothing; exit 1", "[ ! -f saved ] || read done < saved", ""},
			check: "run", status: "fail", mention: []string{"exited with code 1"}},
		{name: "an unshipped module", changes: []string{": begin", "python3 -c 'import helper' || exit 1"}, files: map[string]string{"helper.py": ""},
			check: "files", status: "fail", mention: []string{"helper.py"}, alsoRun: true},
		{name: "a path to the desk", changes: []string{": begin", "cat 'DESK/notes.txt' || exit 1"},
			check: "files", status: "fail", mention: []string{"my job/notes.txt", "only this host"}, alsoRun: true},
		{name: "writes to the desk", changes: []string{long, short, ": begin", "(cd 'DESK'; true > new; rm -f saved; mv notes.txt b; mkdir c; chmod 600 run.sh; ln -s a d; touch start.txt; ln start.txt \"$ALLOT_SLOT/e\"); ln -s 'DESK/f' link; true > link"},
			check: "files", status: "warning", mention: []string{"tried to write", "my job/new"}},
		{name: "a link is read as the file", changes: []string{long, short, `$(cat "$1")`, "$(cat start.txt)"},
			check: "files", status: "fail", mention: []string{"start.txt", "only BOINC's link"}},
		{name: "files matches nothing", changes: []string{files, `files = ["Settings.txt"]`},
			check: "files", status: "fail", mention: []string{"job.toml:2", "Settings.txt"}},
		{name: "a short run of a host's program", changes: []string{long, short, ": begin", "gcc --version"},
			check: "host", status: "fail", mention: []string{"/usr/bin/gcc", "[[unpack]]"}},
		{name: "a program that volunteers must have", changes: []string{long, short, ": begin", "gcc --version"}, args: []string{"--host-has", "gcc"},
			check: "host", status: "warning", mention: []string{"/usr/bin/gcc"}},
		{name: "an interpreter from the host", changes: []string{long, short, ": begin", "printf '#!/usr/bin/python3\\n' > a; chmod +x a; ./a"},
			check: "host", status: "warning", mention: []string{"/usr/bin/python3"}},
		{name: "a program that is only in the desk's PATH", changes: []string{`["sh", "run.sh"`, `["solver9", "run.sh"`},
			check: "host", status: "fail", mention: []string{"solver9"}, alsoRun: true},
		{name: "no progress", changes: []string{`echo $done/$total > "$ALLOT_PROGRESS_FILE"`, ":", long, "total=28 done=0"},
			check: "progress", status: "fail", mention: []string{"no progress", "progress_pattern"}},
		{name: "stuck progress", changes: []string{"echo $done/$total", "echo 0.1"},
			check: "progress", status: "fail", mention: []string{"stuck at 10%"}},
		{name: "a quit saves nothing", changes: []string{"echo $done > saved;", ""},
			check: "quit", status: "fail", mention: []string{"saved nothing", "SIGTERM"}},
		{name: "only the clock saves", changes: []string{"echo $done > saved;", "", "sleep 0.25", "sleep 0.25; [ $done != 4 ] || echo $done > saved"},
			check: "quit", status: "warning", mention: []string{"since its last checkpoint"}},
		{name: "a quit takes too long", changes: []string{"; exit 1' TERM", "; while :; do sleep 1; done' TERM", files, files + "\ngrace = '1s'"},
			check: "quit", status: "fail", mention: []string{"too long", "grace of 1s", "HUP"}, omit: "saved and quit"},
		{name: "a restart ignores the checkpoint", changes: []string{"[ ! -f saved ] || read done < saved", ""},
			check: "restart", status: "fail", mention: []string{"starts over", "resume_command"}},
		{name: "a restart reads the checkpoint and starts over", changes: []string{"read done < saved", "{ read other < saved; slow=3; }", "sleep 0.25", "sleep 0.25; [ $done != 1 ] || sleep ${slow:-0}"},
			check: "restart", status: "fail", mention: []string{"starts over", "was back at"}},
		{name: "no checkpoint", changes: []string{`checkpoint_file = "saved"`, "", long, "total=20 done=0", "[ ! -f saved ] || read done < saved", ""},
			check: "checkpoint", status: "warning", mention: []string{"cannot checkpoint", "lose all of its work: up to "}},
		{name: "too many threads", changes: []string{files, withFakeApp, ": begin", "./fakeapp threads 8 [ spin inf ] pause & wide=$!", "echo $greeting", "kill $wide; wait; echo $greeting"},
			args: []string{"--grants", "0.2,0.25"}, check: "threads", status: "fail", mention: []string{"threads busy where the plan has 1", "limit_cpu_count"}},
		{name: "too much memory", changes: []string{files, withFakeApp, long, short, ": begin", "./fakeapp alloc 80 rest 2.5"},
			check: "memory", status: "fail", mention: []string{"plans for 20 MB"}},
		{name: "too much disk", changes: []string{files, withFakeApp, long, short, ": begin", "./fakeapp fill scratch 8"}, args: []string{"--disk", "2MB"},
			check: "disk", status: "fail", mention: []string{"rsc_disk_bound", "--disk"}},
		{name: "a process is left", changes: []string{long, short, ": begin", "setsid sleep 1000 &"},
			check: "processes", status: "fail", mention: []string{"left behind", "sleep", "wait_for_children"}},
		{name: "an output is missing", changes: []string{long, short, "> result.txt", "> results.txt"},
			check: "outputs", status: "fail", mention: []string{`"result.txt" is missing`, "has made results.txt"}, alsoRun: true},
		{name: "an output is too large", changes: []string{long, short, "echo $greeting", "seq 1000 > result.txt; exit; echo"},
			check: "outputs", status: "fail", mention: []string{`"result.txt" is too large`, "max_size"}, alsoRun: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := deskWith(t, c.files, c.changes...).rehearse(append(c.args, "--time-limit", "0")...)
			r.expect(c.check, c.status, c.mention...)
			if c.omit != "" && strings.Contains(r.text, c.omit) {
				t.Errorf("the rehearsal says %q:\n%s", c.omit, r.text)
			}
			if c.alsoRun || c.check == "run" || slices.Contains(c.changes, short) {
				r = r.without("progress") // such a job reports none, which counts if a busy machine makes it take seconds
			}
			switch {
			case c.alsoRun:
				r.expectFailing("run", c.check)
			case c.status == "fail":
				r.expectFailing(c.check)
			default:
				r.expectFailing()
			}
		})
	}
}

func TestALibraryFromThisHostIsNamed(t *testing.T) {
	t.Parallel()
	for kind, use := range map[string]string{"-pie": "./solver.so", "-shared": `python3 -c 'import ctypes; ctypes.CDLL("./solver.so")'`} {
		d := deskWith(t, map[string]string{"main.c": "int main(void) { return 0; }"}, `"settings.txt"]`, `"settings.txt", "solver.so"]`, "total=40", "total=1", ": begin", use)
		compile := exec.Command("gcc", kind, "-fPIC", "-o", "solver.so", "main.c", "-Wl,--no-as-needed", "-lgomp")
		compile.Dir = d.folder
		output, err := compile.CombinedOutput()
		testkit.Need(t, err == nil, "install gcc and libc6-dev: "+string(output))
		r := d.rehearse()
		r.expect("host", "fail", "the library libgomp.so.1 from")
		r.without("progress").expectFailing("host")
	}
}

func TestAFolderOutsideTheSystemIsHiddenUnlessVolunteersHaveIt(t *testing.T) {
	t.Parallel()
	tools := testkit.TempDir(t)
	testkit.Check(t, os.Mkdir(filepath.Join(tools, "bin"), 0o755))
	testkit.Check(t, os.WriteFile(filepath.Join(tools, "bin", "tool"), []byte("#!/bin/sh\n"), 0o755))
	d := deskWith(t, nil, "total=40", "total=1", ": begin", tools+"/bin/tool && tool || exit 1")
	d.rehearse().expect("host", "fail", "bin/tool", "--host-has")
	d.rehearse("--host-has", tools).expect("host", "warning", "bin/tool")
}

package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// onBothKindsOfHost runs a test with namespaces, and with Landlock alone.
func onBothKindsOfHost(t *testing.T, test func(t *testing.T, s slot)) {
	for name, host := range map[string]denial{"both layers": all(), "no namespaces": noNamespaces} {
		t.Run(name, func(t *testing.T) {
			s := ownSlot(t)
			host(s)
			s.Write(s.account(), "secret\n")
			test(t, s)
			if s.Read(s.account()) != "secret\n" || strings.Contains(s.Stderr(), "secret\n") {
				t.Errorf("the account file is changed or in the log: %q", s.Read(s.account()))
			}
		})
	}
}

func (s slot) account() string { return s.dataDir() + "/account_other.test.xml" }

func (s slot) expectFile(name, text string) {
	s.t.Helper()
	if got := s.Read(name); got != text {
		s.t.Errorf("%s holds %q, want %q", name, got, text)
	}
}

// quitAt starts the task, and has it quit once the step has written a file.
func (s slot) quitAt(name string) {
	s.t.Helper()
	task := s.Start()
	s.Await(name)
	task.Quit()
	s.expectEnd(task, 0, "quit")
}

func TestOutputsReachTheProjectsFolder(t *testing.T) {
	onBothKindsOfHost(t, func(t *testing.T, s slot) {
		renamed, streamed, zipped := s.Link("renamed", "unit_1_0_r1_0"), s.Link("deep/streamed", "unit_1_0_r1_1"), s.Link("out.zip", "unit_1_0_r1_2")
		skipped, linked := s.Link("skipped", "unit_1_0_r1_3"), s.ProjectDir+"/unit_1_0_r1_4"
		testkit.Check(t, os.Symlink("../../projects/example.test/unit_1_0_r1_4", s.Path("linked")))
		s.Write("run", `#!/bin/sh
set -e
test ! -e "$1"
echo one >"$1.tmp"; mv "$1.tmp" "$1"; echo two; echo three >linked; echo four >data.csv; echo evil >allot_outputs/app_config.xml`)
		s.Write("job.toml", "[sandbox]\n[[step]]\ncommand = ['./run', '${file:renamed}']\nstdout = 'deep/streamed'\n[zip_output]\narchive = 'out.zip'\npatterns = ['csv']\n"+
			"[[output]]\nname = 'renamed'\n[[output]]\nname = 'skipped'\noptional = true\n")
		s.expectEnd(s.Start(), 0, "done")
		s.expectFile(renamed, "one\n")
		s.expectFile(streamed, "two\n")
		s.expectFile(linked, "three\n")
		if !strings.Contains(s.Read(zipped), "data.csv") || s.Exists(skipped) || s.Exists(s.ProjectDir+"/app_config.xml") {
			t.Error("the zip is missing, or the project's folder has a file that is no output")
		}
		if seals, _ := filepath.Glob(s.ProjectDir + "/allot_seals/*"); len(seals) > 0 || s.Exists("allot_tmp") {
			t.Errorf("the temporary folder or %v is left", seals)
		}
	})
}

func TestAVolunteerCanSwitchTheSandboxInMidTask(t *testing.T) {
	s := ownSlot(t)
	output := s.Link("out", "unit_1_0_r1_0")
	s.Write("run", "#!/bin/sh\necho run >>\"$1\" || exit\nn=$(wc -l <\"$1\"); echo $n >started$n; [ $n = 3 ] || exec sleep 600\n")
	s.Write("job.toml", "[[step]]\ncommand = ['./run', '${file:out}']\n")
	plain := s.Args
	s.quitAt("started1")
	s.Args = append(plain, "--allot-sandbox")
	s.quitAt("started2")
	s.Args = plain
	s.expectEnd(s.Start(), 0, "done")
	s.expectFile(output, "run\nrun\nrun\n")
}

func TestAStepCannotSwapTheJobForOneWithNoSandbox(t *testing.T) {
	s := ownSlot(t)
	s.script("sed -i /sandbox/d job.toml; rm allot_state.json; [ -e started ] && touch escaped && exit; echo >started; exec sleep 600", "[sandbox]")
	s.quitAt("started")
	if exit := s.Start().Wait(); exit.Code == 0 || s.Exists("escaped") {
		t.Errorf("the swapped job has run, and ended with %+v", exit)
	}
	s.expectLog("a step may have replaced it")
}

func TestAStepCannotMisdirectAllotWithLinks(t *testing.T) {
	const softLink = `echo "<soft_link>$1</soft_link>" >`
	for name, c := range map[string]struct{ plant, next string }{
		"stdout":         {`ln -s "$1" out`, "stdout = 'out'"},
		"soft link":      {softLink + "out", "stdout = 'out'"},
		"stdin":          {softLink + "in", "stdin = 'in'\nstdout = '/dev/stderr'"},
		"Allot's memory": {"ln -s /proc/self/mem out", "stdout = 'out'"},
		"progress file":  {`ln -s "$(dirname "$1")" folder`, "progress_file = 'folder/account_other.test.xml'\nstdin = 'missing'"},
		"units":          {`ln -s "$1" allot_units.log`, "[step.workers]\nunits = 1\ncommand = ['true']"},
		"output":         {`ln -s "$1" allot_outputs/unit_1_0_r1_0`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			onBothKindsOfHost(t, func(t *testing.T, s slot) {
				output := s.Link("result", "unit_1_0_r1_0")
				s.Write("plant", "#!/bin/sh\n"+c.plant+"\n")
				if !strings.Contains(c.next, "command") {
					c.next = "command = ['sh', '-c', 'cat; echo changed']\n" + c.next
				}
				s.Write("job.toml", "[sandbox]\n[[step]]\ncommand = ['./plant', '"+s.account()+"']\n[[step]]\n"+c.next+"\n")
				if exit := s.Start().Wait(); exit.Code == 0 || s.Exists(output) {
					t.Errorf("the task has ended with %+v, or has an output", exit)
				}
				s.expectLog("step 1 (plant) finished")
			})
		})
	}
}

func TestTheSlotIsLeftSafeForTheClient(t *testing.T) {
	onBothKindsOfHost(t, func(t *testing.T, s slot) {
		s.script(`mkdir -p locked/deeper; ln -s `+s.account()+` copied_output; ln -s /proc/self/cwd/account.xml by_proc
ln -s run own_link; ln -s /bin/sh system_link; chmod 0 locked/deeper locked`, "[sandbox]")
		s.expectEnd(s.Start(), 0, "done")
		if s.Exists("copied_output") || s.Exists("by_proc") || !s.Exists("own_link") || !s.Exists("system_link") {
			t.Error("a link to a secret is left, or a harmless one is gone")
		}
		if info, err := os.Stat(s.Path("locked/deeper")); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("the client could not empty the slot: %v, %v", info, err)
		}
	})
}

func TestSetupAndActivationAreSandboxedAndStepsCannotChangeTheCache(t *testing.T) {
	onBothKindsOfHost(t, func(t *testing.T, s slot) {
		steal := "cat " + s.account() + " 2>/dev/null"
		s.Write(s.Link("env.zip", "env.zip"), testkit.Zip(t, map[string]string{
			"bin/prepare":                    "#!/bin/sh\nmktemp >/dev/null && echo \"made$(" + steal + ")\" >made; touch ../beside; true",
			"etc/conda/activate.d/script.sh": "export FOUND=\"activated$(" + steal + ")\"",
		}))
		s.script("cat env/made; echo $FOUND; echo changed >>env/made; touch env/added; true", "stdout = 'out'", "[sandbox]",
			"[[unpack]]\narchive = 'env.zip'\ninto = 'env'\ncache = true\nsetup = ['prepare']\nactivate = 'conda'")
		s.expectEnd(s.Start(), 0, "done")
		s.expectFile("out", "made\nactivated\n")
		if s.expectFile("env/made", "made\n"); s.Exists("env/added") || s.Exists(s.ProjectDir+"/allot_cache/v1/beside") {
			t.Error("the cache has been changed")
		}
	})
}

func TestAFailureHintsAtTheKeyThatWouldAllowIt(t *testing.T) {
	for key, script := range map[string]string{
		`read = [`:       "cat ../../account.xml",
		`write = [`:      "touch /etc/new",
		"network = true": `exec /usr/bin/python3 -c 'import socket; socket.create_connection(("127.0.0.1", 9))'`,
	} {
		t.Run(key, func(t *testing.T) {
			s := ownSlot(t)
			s.script(script, "[sandbox]")
			s.Start().Wait()
			s.expectLog("a denial may be the cause; in the job's [sandbox], " + key)
		})
	}
}

func TestATasksProgramsShareTheirNetworkAndTemporaryFolders(t *testing.T) {
	s := ownSlot(t)
	s.Write("daemon.py", `import os, socket
server = socket.create_server(("127.0.0.1", 7000))
for path in "/tmp/shared", "/dev/shm/shared":
    os.mkdir(path)
server.accept()[0].sendall(b"hello")`)
	s.Write("step.py", `import os, resource, socket, time
while not (os.path.exists("/tmp/shared") and os.path.exists("/dev/shm/shared")):
    time.sleep(0.01)
print(socket.create_connection(("127.0.0.1", 7000)).recv(5).decode(), resource.getrlimit(resource.RLIMIT_NOFILE)[0], *os.listdir("/proc/self/fd"))`)
	s.Write("job.toml", "[sandbox]\n[[step]]\ndaemon = true\ncommand = ['/usr/bin/python3', 'daemon.py']\n[[step]]\ncommand = ['/usr/bin/python3', 'step.py']\nstdout = 'out'\n")
	s.Program, s.Args = "/bin/sh", append([]string{"-c", `ulimit -Sn 500; exec "$0" "$@" 7</dev/null`, testkit.Allot(t)}, s.Args...)
	s.expectEnd(s.Start(), 0, "done")
	s.expectFile("out", "hello 500 0 1 2 3\n") // with its parent's limit on open files, and none of its files
}

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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
echo one >"$1.tmp"; mv "$1.tmp" "$1"; echo two; echo three >linked; echo four >data.csv; mkdir junk; rm -rf junk/ allot_*/; echo evil >.allot_task/outputs/app_config.xml`)
		s.Write("job.toml", "[sandbox]\n[[step]]\ncommand = ['./run', '${file:renamed}']\nstdout = 'deep/streamed'\n[zip_output]\narchive = 'out.zip'\npatterns = ['csv']\n"+
			"[[output]]\nname = 'renamed'\n[[output]]\nname = 'skipped'\noptional = true\n")
		s.expectEnd(s.Start(), 0, "done")
		s.expectFile(renamed, "one\n")
		s.expectFile(streamed, "two\n")
		s.expectFile(linked, "three\n")
		if !strings.Contains(s.Read(zipped), "data.csv") || s.Exists(skipped) || s.Exists(s.ProjectDir+"/app_config.xml") {
			t.Error("the zip is missing, or the project's folder has a file that is no output")
		}
		if s.Exists(".allot_task/tmp") {
			t.Error("the temporary folder is left")
		}
	})
}

func TestAVolunteerCanSwitchTheSandboxInMidTask(t *testing.T) {
	for _, kind := range []string{"soft link", "symlink"} {
		t.Run(kind, func(t *testing.T) {
			s := ownSlot(t)
			output := s.Link("out", "unit_1_0_r1_0")
			if kind == "symlink" {
				testkit.Check(t, errors.Join(os.Remove(s.Path("out")), os.Symlink("../../projects/example.test/unit_1_0_r1_0", s.Path("out"))))
			}
			s.Write("run", "#!/bin/sh\necho run >>\"$1\" || exit\nn=$(wc -l <\"$1\"); echo $n >started$n; [ $n = 4 ] || exec sleep 600\n")
			s.Write("job.toml", "[[step]]\ncommand = ['./run', '${file:out}']\n[[output]]\nname = 'out'\n")
			plain, sandboxed := s.Args, append(slices.Clip(s.Args), "--allot-sandbox")
			for i, args := range [][]string{plain, sandboxed, plain} {
				s.Args = args
				s.quitAt(fmt.Sprint("started", i+1))
			}
			s.Args = sandboxed
			for range 2 { // the client may miss the ending, and start a finished task again
				s.expectEnd(s.Start(), 0, "done")
				s.expectFile(output, "run\nrun\nrun\nrun\n")
			}
		})
	}
}

func TestAllotTomlSwitchesTheSandboxAndNoStepCanChangeIt(t *testing.T) {
	onBothKindsOfHost(t, func(t *testing.T, s slot) {
		output, file := s.Link("out", "unit_1_0_r1_0"), s.dataDir()+"/allot.toml"
		s.Write("run", "#!/bin/sh\necho run >>\"$1\" || exit\necho '# changed' >>"+file+"\n"+
			"n=$(wc -l <\"$1\"); echo $n >started$n; [ $n = 4 ] || exec sleep 600\n")
		s.Write("job.toml", "[[step]]\ncommand = ['./run', '${file:out}']\n[[output]]\nname = 'out'\n")
		s.Args = append(s.Args, "--allot-sandbox=false") // the project's, which must not count
		for i, on := range []bool{false, true, false} {
			s.Write(file, fmt.Sprintln("sandbox =", on))
			s.quitAt(fmt.Sprint("started", i+1))
			if changed := strings.Contains(s.Read(file), "changed"); changed == on {
				t.Errorf("with sandbox = %v, the step changed the file: %v", on, changed)
			}
		}
		s.Write(file, "sandbox = true\n")
		s.expectEnd(s.Start(), 0, "done")
		s.expectFile(output, "run\nrun\nrun\nrun\n")
	})
}

func TestAJobCannotOpenAllotTomlToItself(t *testing.T) {
	onBothKindsOfHost(t, func(t *testing.T, s slot) {
		file := s.dataDir() + "/allot.toml"
		s.Write(file, "sandbox = true\n")
		s.Write("job.toml", fmt.Sprintf("[sandbox]\nwrite = [%q, %q]\n[[step]]\ncommand = ['sh', '-c', 'echo > %[1]s; rm -f %[1]s; true']\n", file, s.dataDir()))
		s.expectEnd(s.Start(), 0, "done")
		s.expectFile(file, "sandbox = true\n")
		s.expectLog("since sandbox in allot.toml does not let a job open that")
	})
}

func TestEarlyUploadsLeaveTheSlotAndAFailedOneComesAtTheEnd(t *testing.T) {
	s := ownSlot(t)
	first, second, late := s.Link("first", "unit_1_0_r1_0"), s.Link("second", "unit_1_0_r1_1"), s.Link("late", "unit_1_0_r1_2")
	s.Write("job.toml", `[sandbox]
[[step]]
command = ["echo", "one"]
stdout = "first"
upload = ["first", "late"]
[[step]]
command = ["sh", "-c", 'until [ -e boinc_ufs_first ]; do sleep 0.05; done; cat $0', "${file:first}"]
stdout = "second"
upload = ["second"]
[[step]]
command = ["sh", "-c", 'while [ -e $0 ]; do sleep 0.05; done; echo late', "${file:first}"]
stdout = "late"
`)
	s.expectEnd(s.Start(), 0, "done")
	s.expectLog("cannot upload late")
	s.expectFile(first, "one\n")
	s.expectFile(second, "one\n")
	s.expectFile(late, "late\n")
}

func TestAForgedStateCannotHaveARestartMoveAnotherFile(t *testing.T) {
	onBothKindsOfHost(t, func(t *testing.T, s slot) {
		s.script("[ -e started ] || { echo >started; exec sleep 600; }", "stdout = 'out'", "[sandbox]")
		s.quitAt("started")
		s.Write("out", "<soft_link>../../account_other.test.xml</soft_link>\n")
		s.Write("allot_state.json", regexp.MustCompile(`"job": ?"\w+"`).ReplaceAllString(s.Read("allot_state.json"), `"job":"another"`))
		s.Start().Wait()
		s.expectLog("so it starts again")
	})
}

func TestALostSealIsMadeAgainAndTrustsNoForgedOutput(t *testing.T) {
	s := ownSlot(t)
	output, config := s.Link("out", "unit_1_0_r1_0"), s.ProjectDir+"/app_config.xml"
	s.Write(config, "the volunteer's")
	s.script(`echo run; [ -e started ] && exit
echo forged >.allot_task/outputs/app_config.xml; echo "<soft_link>.allot_task/outputs/app_config.xml</soft_link>" >forged
echo >started; exec sleep 600`, "stdout = 'out'", "[sandbox]")
	s.quitAt("started")
	s.Write(s.ProjectDir+"/allot_seals/slot_0.json", "")
	s.expectEnd(s.Start(), 0, "done")
	s.expectFile(output, "run\nrun\n")
	s.expectFile(config, "the volunteer's")
}

func TestAStepCannotAskForARestartOfAFinishedTask(t *testing.T) {
	s := ownSlot(t)
	s.script("echo 1 >boinc_temporary_exit; sed -i /sandbox/d job.toml", "[sandbox]")
	if s.expectEnd(s.Start(), 0, "done"); s.Exists("boinc_temporary_exit") {
		t.Error("the client would start the task again")
	}
	s.Start().Wait()
	s.expectLog("a step may have replaced it")
}

func TestAQuitRemovesLinksAtTheClientsNamesAndNoOthers(t *testing.T) {
	s := ownSlot(t)
	s.script("ln -sf run init_data.xml; ln -sf run stderr.txt; ln -s /root/of/an/image own; echo >started; exec sleep 600", "[sandbox]")
	s.quitAt("started")
	for name, want := range map[string]bool{"init_data.xml": false, "stderr.txt": false, "own": true} {
		if _, err := os.Readlink(s.Path(name)); (err == nil) != want {
			t.Errorf("reading the link %s gives %v", name, err)
		}
	}
}

func TestUnpackingAndListingHaveOnlyAStepsRights(t *testing.T) {
	const step, other = "[[step]]\ncommand = ['true']\n", "../../projects/other.test/other.zip"
	for name, job := range map[string]string{
		"archive":      step + "[[unpack]]\narchive = '" + other + "'\nremove = true",
		"changed link": step + "[[unpack]]\narchive = 'a.zip'\nsetup = ['sh', '-c', 'echo \"<soft_link>" + other + "</soft_link>\" >b.zip']\n[[unpack]]\narchive = 'b.zip'",
		"mark":         step + "[[unpack]]\narchive = 'a.zip'\nsetup = ['ln', '-s', '../../account_other.test.xml', 'allot_unpacking_1']\n[[unpack]]\narchive = 'b.zip'\ninto = 'b'\ncache = true",
		"inputs":       "[[step]]\n[step.workers]\ninputs = '../../account*.xml'\ncommand = ['touch', 'stolen', '${input}']",
	} {
		t.Run(name, func(t *testing.T) {
			s := ownSlot(t)
			s.Args = append(s.Args, "--allot-sandbox")
			s.Write(s.account(), "secret\n")
			s.Write(other, testkit.Zip(t, map[string]string{"stolen": "secret"}))
			for _, archive := range []string{"a.zip", "b.zip"} {
				s.Write(s.Link(archive, archive), testkit.Zip(t, map[string]string{"file": ""}))
			}
			s.Write("job.toml", job)
			if exit := s.Start().Wait(); exit.Code == 0 || s.Exists("stolen") || !s.Exists(other) {
				t.Errorf("the task has ended with %+v, or has reached another project's file", exit)
			}
			s.expectFile(s.account(), "secret\n")
		})
	}
}

func TestInputsMayLieInAFolderOfTheProjectOrOnAnotherDisk(t *testing.T) {
	onBothKindsOfHost(t, func(t *testing.T, s slot) {
		s.Write(s.Link("deep", "folder/deep"), "one\n")
		elsewhere := testkit.TempDir(t) + "/file"
		s.Write(elsewhere, "two\n")
		testkit.Check(t, os.Symlink(elsewhere, s.Link("moved", "moved")))
		s.Write("job.toml", "[sandbox]\n[[step]]\ncommand = ['cat', '${file:deep}', '${file:moved}']\nstdout = 'out'\n")
		s.expectEnd(s.Start(), 0, "done")
		s.expectFile("out", "one\ntwo\n")
	})
}

func TestNeitherAJobNorAStepCanSwitchNamespacesOff(t *testing.T) {
	s := ownSlot(t)
	s.script("mktemp && echo >started && exec sleep 600",
		"[sandbox]", "read = ['/tmp', '/"+strings.Repeat("a", 300)+"']")
	s.quitAt("started")
	if !s.held().Sandbox.Namespaces {
		t.Error("a path that cannot be opened has cost the namespaces")
	}
	s.script("touch ran", "[sandbox]")
	testkit.Check(t, errors.Join(os.RemoveAll(s.ProjectDir+"/allot_seals"), os.RemoveAll(s.Path(".allot_task"))))
	s.Write(".allot_task/tmp/"+filepath.Base(s.dataDir()), "where the slot's folder must be mounted")
	if s.Start().Wait(); s.Exists("ran") {
		t.Error("the step has run")
	}
	s.expectLog("cannot build the sandbox")
}

func TestATaskFailsIfAStepRemovesItsOutputs(t *testing.T) {
	s := ownSlot(t)
	s.Link("out", "unit_1_0_r1_0")
	s.script("echo result; rm -r .allot_task/outputs", "stdout = 'out'", "[sandbox]")
	s.expectEnd(s.Start(), 195, "failed")
	s.expectLog("a step has removed .allot_task/outputs")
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
		"output":         {`ln -s "$1" .allot_task/outputs/unit_1_0_r1_0`, ""},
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
		private := testkit.TempDir(t)
		s.script(`mkdir -p locked/deeper; ln -s `+s.account()+` copied_output; ln -s /proc/self/cwd/account.xml by_proc
ln -s `+private+` private; mkdir -p a/b; ln -s ../../account_other.test.xml a/b/once_moved
ln -s run own_link; ln -s /bin/sh system_link; chmod 0 locked/deeper locked; exit 1`, "[sandbox]")
		s.expectEnd(s.Start(), 195, "failed")
		if s.Exists("copied_output") || s.Exists("by_proc") || s.Exists("private") || s.Exists("a/b/once_moved") || !s.Exists("own_link") || !s.Exists("system_link") {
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

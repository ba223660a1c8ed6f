package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/images"
)

// image gives the slot app.tar, which holds BusyBox, fakeapp and the entries.
func (s slot) image(config images.Config, extra ...images.Entry) {
	testkit.Heavy(s.t, "it needs BusyBox")
	base := images.Entries{images.Program("bin/busybox", s.Read(images.BusyBox(s.t))), images.Program("opt/fakeapp", s.Read(testkit.FakeApp(s.t)))}
	for command := range strings.FieldsSeq("sh cat echo grep id ls mkdir chmod sleep touch nproc stat") {
		base = append(base, images.Symlink("bin/"+command, "/bin/busybox"))
	}
	s.Write(s.Link("app.tar", "app.tar"), string(images.Image{Layers: []images.Entries{base, append(extra, images.Folder("var"))}, Config: config}.OCI().Tar()))
}

func TestAStepRunsInItsImage(t *testing.T) {
	for name, table := range map[string]string{"alone": "", "in the sandbox": "[sandbox]"} {
		t.Run(name, func(t *testing.T) {
			s := ownSlot(t)
			s.image(images.Config{Env: []string{"PATH=/bin", "FROM_IMAGE=yes", "OMP_NUM_THREADS=64", "CHANGED=no"}}, images.File("etc/name", "image\n"))
			s.Write(s.Link("in", "input_file"), "input\n")
			output := s.Link("out", "unit_1_0_r1_0")
			s.Env = []string{"FROM_HOST=yes"}
			s.Write("job.toml", `[[step]]
image = "app.tar"
env = { CHANGED = "yes" }
command = ["sh", "-c", 'cat /etc/name $0 >$1; echo $FROM_IMAGE $FROM_HOST $OMP_NUM_THREADS $CHANGED $(id -un) $PWD >>$1; echo changed >/etc/name', "${file:in}", "${file:out}"]
[[step]]
image = "app.tar"
command = ["/bin/cat", "/etc/name"]
stdout = "out"
[[step]]
command = ["test", "!", "-e", "/opt/fakeapp"]
`+table)
			s.expectEnd(s.Start(), 0, "done")
			s.expectFile(output, "image\ninput\nyes 1 yes allot "+s.Dir+"\nchanged\n")
			if s.Exists(".allot_task/overlay") {
				t.Error("what the steps wrote to the image is left")
			}

			s.Dir += "b"
			s.Link("app.tar", "app.tar")
			s.Write("job.toml", "[[step]]\nimage = 'app.tar'\ncommand = ['cat', '/etc/name']\nstdout = 'out'\n"+table)
			s.expectEnd(s.Start(), 0, "done")
			s.expectFile("out", "image\n")
			s.expectLog("app.tar is in the cache")
		})
	}
}

func TestWithNoCommandTheEntryPointRuns(t *testing.T) {
	for want, args := range map[string][]string{"/app/main.sh default\n": nil, "/app/main.sh given\n": {"--passthrough_child", "given"}} {
		t.Run(want, func(t *testing.T) {
			s := ownSlot(t)
			s.image(images.Config{Entrypoint: []string{"sh", "main.sh"}, Cmd: []string{"default"}, WorkingDir: "/app"}, images.File("app/main.sh", `echo $0 "$@"`),
				images.File("app/default", ""))
			s.Write("main.sh", "echo the desk's copy")
			s.Write("job.toml", "[[step]]\nimage = 'app.tar'\nappend_args = true\nstdout = 'out'\n")
			s.expectEnd(s.Start(args...), 0, "done")
			s.expectFile("out", want)
		})
	}
}

func TestAProgramThatTheImageLacksIsNamed(t *testing.T) {
	for message, command := range map[string]string{"nor in the image app.tar": "command = ['/usr/bin/python3']", "app.tar has no entry point": ""} {
		t.Run(message, func(t *testing.T) {
			s := ownSlot(t)
			s.image(images.Config{})
			s.Write("job.toml", "[[step]]\nimage = 'app.tar'\n"+command)
			s.Start().Wait()
			s.expectLog(message)
		})
	}
}

func TestTheSandboxHoldsInsideAnImage(t *testing.T) {
	s := ownSlot(t)
	s.Write(s.account(), "secret\n")
	outside := testkit.TempDir(t)
	testkit.Check(t, os.Chown(outside, s.UID(), s.UID()))
	// The slot's folders are made in the image, where a link must not lead them onto the host.
	s.image(images.Config{}, images.Symlink("tmp", "var"), images.Symlink("etc/hosts", "/proc/self/root"+outside+"/hosts"), images.Symlink("root", outside+"/root"))
	s.script("cat "+s.account()+" /proc/$PPID/root"+s.account()+"; kill -0 $PPID && echo signalled; grep -c : /proc/net/dev", "image = 'app.tar'", "stdout = 'out'", "[sandbox]")
	s.expectEnd(s.Start(), 0, "done")
	if made, _ := os.ReadDir(outside); len(made) > 0 {
		t.Errorf("the image's links have led to %v on the host", made)
	}
	s.expectFile("out", "1\n")
}

func TestAStepCannotMountAnotherFolderAsItsImage(t *testing.T) {
	s := ownSlot(t)
	s.Write(s.account(), "secret\n")
	s.image(images.Config{})
	s.script("[ -e started ] && exec cat /account_other.test.xml; echo >started; exec sleep 600", "image = 'app.tar'", "stdout = 'out'", "[sandbox]")
	s.quitAt("started")
	upper := s.overlay() + "/upper" // which a step can replace just as the test does
	testkit.Check(t, errors.Join(os.RemoveAll(upper), os.Symlink(s.dataDir(), upper)))
	if exit := s.Start().Wait(); exit.Code == 0 || s.Read("out") != "" {
		t.Errorf("the step has read %q, and ended with %+v", s.Read("out"), exit)
	}
	s.expectLog("cannot mount its image")
}

func (s slot) overlay() string {
	found, _ := filepath.Glob(s.Path(".allot_task/overlay/*"))
	if len(found) != 1 {
		s.t.Fatalf("the slot has the overlays %v", found)
	}
	return found[0]
}

func TestWritesToAnImageAreDroppedWhenItIsReplaced(t *testing.T) {
	s := ownSlot(t)
	s.image(images.Config{}, images.File("etc/name", "old\n"))
	s.script("[ -e started ] && exec cat /etc/name; echo changed >/etc/name; echo >started; exec sleep 600", "image = 'app.tar'", "stdout = 'out'")
	s.quitAt("started")
	s.image(images.Config{}, images.File("etc/name", "the new one\n"))
	s.expectEnd(s.Start(), 0, "done")
	s.expectFile("out", "the new one\n")
	s.expectLog("the image has changed")
}

func TestWritesToAnImageOutlastTheCache(t *testing.T) {
	s := ownSlot(t)
	s.image(images.Config{})
	s.script("[ -e started ] && exec cat /var/note; echo kept >/var/note; echo >started; exec sleep 600", "image = 'app.tar'", "stdout = 'out'", "[sandbox]")
	s.quitAt("started")
	testkit.Check(t, os.RemoveAll(s.ProjectDir+"/allot_cache"))
	s.Write(s.ProjectDir+"/allot_cache", "in the way")
	s.expectEnd(s.Start(), 0, "done")
	s.expectLog("app.tar goes into the slot")
	s.expectFile("out", "kept\n")
}

func TestTheImagesStopSignalAndFolderCount(t *testing.T) {
	s := ownSlot(t)
	s.image(images.Config{StopSignal: "SIGUSR2"},
		images.Program("app/run", "#!/bin/sh\ntrap 'echo saved >$ALLOT_SLOT/saved; exit' USR2; echo >$ALLOT_SLOT/started; sleep 600 & wait"))
	s.Write("job.toml", "[[step]]\nimage = 'app.tar'\ndir = '/app'\ncommand = ['./run']\n")
	s.quitAt("started")
	s.expectFile("saved", "saved\n")
}

func TestSuspendStopSignalAndProgressHoldInsideAnImage(t *testing.T) {
	s := ownSlot(t)
	s.image(images.Config{})
	s.Write("run", `#!/bin/sh
[ -e /var/saved ] && exec cat /var/saved
trap 'echo saved >/var/saved; mkdir /var/locked; chmod 0 /var/locked; exit' USR1
echo 1/4 >$ALLOT_PROGRESS_FILE
/opt/fakeapp rest inf & wait`)
	s.Write("job.toml", "[[step]]\nimage = 'app.tar'\ncommand = ['./run']\nstop_signal = 'USR1'\nstdout = 'out'\n"+
		"env = { FAKEAPP_LEDGER = '"+s.Ledger.Path+"' }\n[sandbox]\nwrite = ['"+s.Ledger.Path+"']\n")
	task := s.Start()
	s.awaitMembers(1)
	task.AwaitStatus("the step's progress", func(now testkit.Status) bool { return now.Fraction >= 0.25 })
	task.Suspend()
	testkit.WaitFor(t, "the program to stop", func() bool {
		p, _ := testkit.Inspect(s.Ledger.Members()[0].PID)
		return p.State == "T"
	})
	task.Quit()
	s.expectEnd(task, 0, "quit")
	for _, folder := range []string{"upper/var/locked", "work/work"} {
		if info, err := os.Stat(s.overlay() + "/" + folder); err != nil || info.Mode().Perm()&0o700 != 0o700 {
			t.Errorf("the client could not delete %s: %v, %v", folder, info, err)
		}
	}
	s.expectEnd(s.Start(), 0, "done")
	s.expectFile("out", "saved\n")
}

func TestWorkersInAnImageCountTheirOwnCPUs(t *testing.T) {
	testkit.Need(t, runtime.NumCPU() >= 2, "run the tests on two CPUs or more")
	s := ownSlot(t)
	s.image(images.Config{})
	s.Init.NCPUs = 2
	s.Write("job.toml", `[sandbox]
[[step]]
image = "app.tar"
limit_cpu_count = "all"
[step.workers]
units = 4
cpu = 1
command = ["sh", "-c", "echo $(nproc) $(grep -c ^processor /proc/cpuinfo) $(ls /opt)"]
stdout = "out"
`)
	s.expectEnd(s.Start(), 0, "done")
	s.expectFile("out", strings.Repeat("1 1 fakeapp\n", 4))
}

func TestAnImageWaitsForAHostThatCanMountIt(t *testing.T) {
	s := ownSlot(t)
	s.image(images.Config{})
	s.script("touch ran", "image = 'app.tar'")
	noNamespaces(s)
	s.expectWait(s.Start(), "container image", "userns=0.")
	testkit.Check(t, os.Remove(filepath.Join(s.dataDir(), "allot_ledger", "notices"))) // as if a day had passed
	s.Prelude = ""
	files("/sys/kernel")(s) // the trial of overlayfs needs it, so this stands for a host without that
	s.expectWait(s.Start(), "cannot mount", "modprobe overlay.")
	s.Prelude = ""
	if s.expectEnd(s.Start(), 0, "done"); !s.Exists("ran") {
		t.Error("the step has not run")
	}
}

// The card is a stand-in: copies of /dev/zero under the makers' names, and a text file under that of NVIDIA's library.
func TestOnlyATaskWithACardGetsItsDevicesAndDriver(t *testing.T) {
	const granted = "nvidia0\nkfd\ndri/renderD128\ndriver\n"
	for name, c := range map[string]struct {
		device     int
		host       denial
		keys, want string
	}{
		"image":                   {0, all(), "image = 'app.tar'\n[sandbox]", granted},
		"sandbox":                 {0, all(), "[sandbox]", granted},
		"no namespaces":           {0, noNamespaces, "[sandbox]", granted},
		"image without a card":    {-1, all(), "image = 'app.tar'", ""},
		"sandbox without a card":  {-1, all(), "[sandbox]", ""},
		"Landlock without a card": {-1, noNamespaces, "[sandbox]", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := ownSlot(t)
			s.image(images.Config{})
			libraries := testkit.TempDir(t)
			s.Write(libraries+"/libcuda.so.550", "driver\n")
			testkit.Check(t, os.Symlink("libcuda.so.550", libraries+"/libcuda.so.1"))
			s.Env, s.Init.GPUDevice = []string{"LD_LIBRARY_PATH=" + libraries}, c.device
			s.Write(s.ProjectDir+"/devices", "#!/bin/sh\nset -e\nmknod -m 666 /dev/null c 1 3\nmknod -m 666 /dev/nvidia0 c 1 5\n"+
				"mknod -m 666 /dev/kfd c 1 5\nmkdir /dev/dri\nmknod -m 666 /dev/dri/renderD128 c 1 5\nmkdir -m 1777 /dev/shm\nexec \"$@\"")
			asRoot("mount tmpfs /dev mode=755 exec " + s.ProjectDir + "/devices " + testkit.FakeApp(t))(s)
			c.host(s)
			s.script("for d in nvidia0 kfd dri/renderD128; do echo x >/dev/$d && echo $d; done; cat ${LD_LIBRARY_PATH%%:*}/libcuda.so.1; true", "stdout = 'out'", c.keys)
			s.expectEnd(s.Start(), 0, "done")
			s.expectFile("out", c.want)
		})
	}
}

package scripts

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"allot/internal/testkit"
)

// harness runs the script in $1 with nothing that it could damage. Empty folders hide the files that it
// writes, and each command that it calls only prints its name.
const harness = `
for folder in /etc /dev /sys; do mount -t tmpfs none $folder || exit 99; done
for name in /bin/busybox /payload/.run cat cd chmod chown exec mkdir mount printf stty su; do
	eval "function $name { echo ran $name >&2; }"
done
script=$1; shift
eval "$script"`

// isolated runs a command as an unprivileged user, as process 1 of namespaces of its own. The kernel
// lets no such user reboot, whatever the script does.
func isolated(command ...string) *exec.Cmd {
	flags := []string{"--map-root-user", "--mount", "--net", "--ipc", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"}
	cmd := exec.Command("unshare", append(flags, command...)...)
	cmd.Dir = "/"
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: testkit.Nobody, Gid: testkit.Nobody}}
	}
	return cmd
}

func TestAGuestsScriptsRefuseToRunElsewhere(t *testing.T) {
	testkit.Need(t, isolated("true").Run() == nil, "install util-linux and allow user namespaces")
	for _, name := range []string{"scripts/guest/init", "scripts/guest/run"} {
		script, err := os.ReadFile(filepath.Join(testkit.Root(), name))
		testkit.Check(t, err)
		cmd := isolated("bash", "-c", harness, "bash", string(script), "su")
		// Neither a guest's variables nor being process 1 is enough.
		cmd.Env = []string{"PATH=/usr/bin:/bin", "ALLOT_VM_GUEST=1", "ALLOT_VM_USER=tester"}
		output, _ := cmd.CombinedOutput()
		want := "cannot run " + name + " outside a guest; use scripts/vm run\n"
		if string(output) != want || cmd.ProcessState.ExitCode() != 1 {
			t.Errorf("%s ended with %v after:\n%s", name, cmd.ProcessState, output)
		}
	}
}

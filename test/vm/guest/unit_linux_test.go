//go:build guest

package guest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
)

const (
	dataDir   = "/var/lib/boinc-client"
	dropInDir = "/etc/systemd/system/boinc-client.service.d"
)

// startUnit starts Debian's boinc-client.service with an empty data directory.
func startUnit(t *testing.T, dropIn bool, app realclient.App, tasks ...realclient.Task) *realclient.Client {
	t.Helper()
	if read("/proc/self/cgroup") != "0::/system.slice/payload.service" {
		t.Fatal("this test wipes the client's data, so it runs only under scripts/vm; use: go test ./test/vm")
	}
	info, err := os.Stat(dataDir)
	testkit.Check(t, err)
	for _, dir := range []string{dataDir, dropInDir} {
		testkit.Check(t, os.RemoveAll(dir))
		testkit.Check(t, os.Mkdir(dir, 0o755))
	}
	if dropIn {
		testkit.Check(t, os.Symlink("/payload/allot.conf", filepath.Join(dropInDir, "allot.conf")))
	}
	testkit.Check(t, exec.Command("systemctl", "daemon-reload").Run())
	owner := info.Sys().(*syscall.Stat_t)
	setup := realclient.Setup{App: app, PasswordFile: "/etc/boinc-client/gui_rpc_auth.cfg"}
	return realclient.StartService(t, unit{}, dataDir, int(owner.Uid), int(owner.Gid), setup, tasks...)
}

type unit struct{}

func (unit) Start() error { return systemctl("start") }
func (unit) Stop() error  { return systemctl("stop") }

func (unit) Log() string {
	output, _ := exec.Command("journalctl", "--unit=boinc-client", "--output=cat").CombinedOutput()
	return string(output)
}

func systemctl(verb string) error {
	if output, err := exec.Command("systemctl", verb, "boinc-client").CombinedOutput(); err != nil {
		return fmt.Errorf("cannot %s the client: %w: %s", verb, err, output)
	}
	return nil
}

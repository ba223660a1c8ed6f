package doctor

import (
	"fmt"
	"os"
	"strings"
)

const (
	installDropIn = "optional, with root: save what 'allot doctor --drop-in' prints as " +
		"/etc/systemd/system/boinc-client.service.d/allot.conf, then run 'systemctl daemon-reload' and restart the client"
	kernelLimitsRemedy = "none is needed. For kernel limits under the BOINC client, " + installDropIn
)

// The client's tasks run as its user and in its cgroup, so what holds for us need not hold for them.
func (r *Report) checkClientProcess(pid int) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))
	status, remedy, detail := judgeClientCgroup(string(text))
	r.add("BOINC client", status, remedy, "pid %d %s", pid, detail)
}

func judgeClientCgroup(text string) (status, remedy, detail string) {
	path, onlyV2 := strings.CutPrefix(strings.TrimSpace(text), "0::")
	switch {
	case strings.Contains(text, "/snap."):
		return Note, "none is needed. To see what holds for its tasks, run this command inside 'snap run --shell'",
			"runs as a snap, whose sandbox allows no cgroups and denies parts of /proc, so its tasks are confined by signals"
	case !onlyV2 || strings.Contains(path, "\n"):
		return Note, "optional: boot with systemd.unified_cgroup_hierarchy=1, and install the drop-in",
			"runs on a host with cgroup v1, where its tasks are confined by signals unless it runs as root"
	case strings.HasSuffix(path, ".service/client"):
		return OK, "", "runs with Allot's drop-in, so each task gets a cgroup with kernel limits"
	case strings.HasSuffix(path, ".service"):
		return Note, installDropIn, "runs as a systemd service without Allot's drop-in, so its tasks are confined by signals"
	}
	return Note, "optional: run it as the boinc-client service, with the drop-in", "runs outside a systemd service, so its tasks get no kernel limits"
}

package cgroupfs

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/containerd/cgroups/v3"
)

// Own returns where the v1 hierarchy of a controller is mounted, or the v2 hierarchy for "",
// and the absolute folder of this process's cgroup in it. If no mount shows that cgroup, as on
// a system without cgroups, ok is false.
func Own(controller string) (mountpoint, dir string, ok bool) {
	memberships, mounts := self()
	return locate(memberships, mounts, controller)
}

// A task asks several times as it starts, and a host can have thousands of mounts.
var self = sync.OnceValues(func() (memberships string, mounts []mount) {
	return Read("/proc/self", "cgroup"), parseMounts(Read("/proc/self", "mountinfo"))
})

func locate(memberships string, mounts []mount, controller string) (mountpoint, dir string, ok bool) {
	v1, own, _ := cgroups.ParseCgroupFromReaderUnified(strings.NewReader(memberships))
	if controller != "" {
		own = v1[controller]
	}
	if own == "" {
		return "", "", false
	}
	for i, m := range mounts {
		below, inside := relative(m.root, own)
		covers := func(later mount) bool { return later.point == m.point }
		if !m.holds(controller) || !inside || slices.ContainsFunc(mounts[i+1:], covers) {
			continue
		}
		// systemd's ReadWritePaths= mounts a subtree again at its own place. The widest
		// mount leads to the same folder, and shows the enclosing cgroups too.
		if !ok || len(below) > len(dir)-len(mountpoint) {
			mountpoint, dir, ok = m.point, path.Join(m.point, below), true
		}
	}
	return mountpoint, dir, ok
}

// relative returns the part of a cgroup's path below a mount's root: "" or "/a/b".
func relative(root, cgroup string) (below string, inside bool) {
	below, inside = strings.CutPrefix(strings.TrimSuffix(cgroup, "/"), strings.TrimSuffix(root, "/"))
	// A cgroup outside this process's cgroup namespace is written with "..".
	return below, inside && (below == "" || below[0] == '/') && !strings.Contains(below+"/", "/../")
}

type mount struct {
	root, point, kind string
	options           []string
}

func (m mount) holds(controller string) bool {
	if controller == "" {
		return m.kind == "cgroup2"
	}
	return m.kind == "cgroup" && slices.Contains(m.options, controller)
}

var unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

func parseMounts(mountinfo string) (mounts []mount) {
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " - ")
		place, filesystem := strings.Split(before, " "), strings.Split(after, " ")
		if len(place) >= 5 && len(filesystem) >= 3 {
			mounts = append(mounts, mount{
				root: unescape.Replace(place[3]), point: unescape.Replace(place[4]),
				kind: filesystem[0], options: strings.Split(filesystem[2], ","),
			})
		}
	}
	return mounts
}

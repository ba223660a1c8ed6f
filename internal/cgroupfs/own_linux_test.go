package cgroupfs

import (
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/testkit/seeded"
)

func mountLine(root, point, kind, options string) string {
	escape := strings.NewReplacer(" ", `\040`, `\`, `\134`)
	return "30 20 0:27 " + escape.Replace(root) + " " + escape.Replace(point) + " rw shared:9 - " + kind + " cgroup rw," + options + "\n"
}

func TestLocate(t *testing.T) {
	const member = "4:cpuset:/set\n3:cpu,cpuacct:/docker/ab/c\n1:name=systemd:/x\n0::/system.slice/a:b.service\n"
	hybrid := mountLine("/", "/cg/cpuset", "cgroup", "cpuset") + mountLine("/", "/cg/cpu,cpuacct", "cgroup", "cpu,cpuacct") +
		mountLine("/", "/cg/unified", "cgroup2", "nsdelegate")
	v2 := mountLine("/", "/cg", "cgroup2", "nsdelegate")
	for _, c := range []struct{ name, memberships, mounts, controller, mountpoint, dir string }{
		{"co-mounted cpu", member, hybrid, "cpu", "/cg/cpu,cpuacct", "/cg/cpu,cpuacct/docker/ab/c"},
		{"co-mounted cpuacct", member, hybrid, "cpuacct", "/cg/cpu,cpuacct", "/cg/cpu,cpuacct/docker/ab/c"},
		{"v2 on a hybrid host", member, hybrid, "", "/cg/unified", "/cg/unified/system.slice/a:b.service"},
		{"absent controller", member, hybrid, "memory", "", ""},
		{"v1 on a v2 host", "0::/a\n", v2, "cpu", "", ""},
		{"the root", "0::/\n", v2, "", "/cg", "/cg"},
		{"container", member, mountLine("/docker/ab", "/cg/cpu", "cgroup", "cpu"), "cpu", "/cg/cpu", "/cg/cpu/c"},
		{"another container's mount", member, mountLine("/docker/a", "/cg/cpu", "cgroup", "cpu"), "cpu", "", ""},
		{"outside the namespace", "0::/../b\n", v2, "", "", ""},
		{"subtree mounted again", "0::/s/leaf\n", v2 + mountLine("/s", "/cg/s", "cgroup2", ""), "", "/cg", "/cg/s/leaf"},
		{"covered mount", "0::/s/leaf\n", v2 + mountLine("/s", "/cg", "cgroup2", ""), "", "/cg", "/cg/leaf"},
		{"not mounted", member, "", "", "", ""},
	} {
		mountpoint, dir, ok := locate(c.memberships, parseMounts(c.mounts), c.controller)
		if mountpoint != c.mountpoint || dir != c.dir || ok != (c.dir != "") {
			t.Errorf("%s: got %q, %q, %v; want %q, %q", c.name, mountpoint, dir, ok, c.mountpoint, c.dir)
		}
	}
}

func TestAnyNamesAndAnyMountRoot(t *testing.T) {
	paths := rapid.StringMatching(`(/[a-c0-4 :\\-]{1,5}){0,3}`)
	seeded.Check(t, func(t *rapid.T) {
		root, below, point := paths.Draw(t, "root"), paths.Draw(t, "below"), "/cg"+paths.Draw(t, "point")
		mounts := mountLine(path.Join("/", root), point, "cgroup2", "")
		if _, dir, _ := locate("0::"+path.Join("/", root, below)+"\n", parseMounts(mounts), ""); dir != point+below {
			t.Fatalf("got %q, want %q", dir, point+below)
		}
	})
}

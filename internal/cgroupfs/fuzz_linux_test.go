package cgroupfs

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"allot/internal/testkit/fuzzing"
)

// Whatever the two files say, the folder lies within the mount: Allot makes cgroups there.
func FuzzMounts(f *testing.F) {
	f.Add("3:cpu,cpuacct:/docker/a/b\n0::/a b/c\n", mountLine("/docker/a", "/cg/cpu", "cgroup", "cpu,cpuacct")+mountLine("/", "/cg/v 2", "cgroup2", ""))
	f.Add("0::/../../a\n", mountLine("/..", "/cg", "cgroup2", ""))
	f.Add("0::/a/../../b\n", mountLine("/", "/cg", "cgroup2", ""))
	f.Fuzz(func(t *testing.T, memberships, mountinfo string) {
		for _, controller := range []string{"", "cpu"} {
			mountpoint, dir, ok := locate(memberships, parseMounts(mountinfo), controller)
			if ok && path.IsAbs(mountpoint) && !strings.HasPrefix(dir+"/", strings.TrimSuffix(path.Clean(mountpoint), "/")+"/") {
				t.Fatalf("%q is outside %q", dir, mountpoint)
			}
		}
	})
}

// Lines that a later kernel adds, whatever their form, hide no counter that we know.
func FuzzKeys(f *testing.F) {
	f.Add("anon 5\nsome avg10=0.00 total=3\n\nmax", uint64(1)<<63)
	f.Add("usage_usec -1", uint64(7))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, others string, value uint64) {
		fuzzing.Write(t, path.Join(dir, "cpu.stat"), fmt.Sprintf("%s\nusage_usec %d\n", others, value))
		if got := Keys(dir, "cpu.stat")["usage_usec"]; got != value {
			t.Fatalf("read %d, want %d", got, value)
		}
	})
}

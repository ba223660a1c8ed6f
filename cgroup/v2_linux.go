package cgroup

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"allot/internal/cgroupfs"
	"allot/internal/proc"
)

// v2 confines with one cgroup in the unified hierarchy.
type v2 struct {
	path string
	dir  *os.File
	can  abilities
	downgrades
}

// v2Parents returns our own cgroup, and the one whose children may have controllers. The kernel gives
// none to the children of a cgroup that holds processes, the root excepted, and Allot moves no process. So the
// second is our parent, if that was delegated to us and we sit in a plain leaf of it.
func v2Parents() (own, delegated string, err error) {
	mountpoint, own, ok := cgroupfs.Own("")
	if !ok {
		return "", "", errors.New("cgroup v2 is not mounted")
	}
	isUnit := slices.Contains([]string{".service", ".scope", ".slice"}, filepath.Ext(own))
	if parent := filepath.Dir(own); own != mountpoint && !isUnit && isDelegated(parent) && !hasLimits(own) {
		return own, parent, nil
	}
	return own, own, nil
}

// A delegated cgroup's folder belongs to its user. Root owns every folder, so for root systemd's
// attribute decides.
func isDelegated(dir string) bool {
	if os.Geteuid() == 0 {
		_, err := unix.Getxattr(dir, "trusted.delegate", nil)
		return err == nil
	}
	var info unix.Stat_t
	return unix.Stat(dir, &info) == nil && int(info.Uid) == os.Geteuid()
}

// If our own cgroup has limits, a task in a sibling cgroup would escape them.
func hasLimits(dir string) bool {
	return slices.ContainsFunc([]string{"cpu.max", "memory.max", "memory.high", "pids.max"}, func(name string) bool {
		value := cgroupfs.Read(dir, name)
		return value != "" && !strings.HasPrefix(value, "max")
	})
}

func openV2WithControllers(_ *proc.Tree, name string) (backend, error) {
	_, parent, err := v2Parents()
	if err != nil {
		return nil, err
	}
	if err := checkWritable(parent); err != nil {
		return nil, err
	}
	offered := strings.Fields(cgroupfs.Read(parent, "cgroup.controllers"))
	usable := slices.DeleteFunc(offered, func(controller string) bool { return controller != "cpu" && controller != "memory" })
	if len(usable) == 0 {
		return nil, fmt.Errorf("%s has no cpu or memory controller", parent)
	}
	// The kernel would let cpu alone be enabled here, and then refuse processes in every child.
	if isRoot := cgroupfs.Read(parent, "cgroup.type") == ""; !isRoot && cgroupfs.Read(parent, "cgroup.procs") != "" {
		return nil, fmt.Errorf("%s holds processes, so its children can have no controllers", parent)
	}
	if err := writeFile(parent, "cgroup.subtree_control", "+"+strings.Join(usable, " +")); err != nil {
		return nil, fmt.Errorf("cannot enable the controllers: %w", err)
	}
	return openV2(parent, name, abilities{countsCPU: true, capsCPU: slices.Contains(usable, "cpu"), capsMemory: slices.Contains(usable, "memory")})
}

func openV2Bare(_ *proc.Tree, name string) (backend, error) {
	own, _, err := v2Parents()
	if err != nil {
		return nil, err
	}
	if err := checkWritable(own); err != nil {
		return nil, err
	}
	return openV2(own, name, abilities{countsCPU: true})
}

func openV2(parent, name string, can abilities) (backend, error) {
	b := &v2{path: filepath.Join(parent, name), can: can}
	err := os.MkdirAll(b.path, 0o755)
	if err != nil {
		return nil, err
	}
	if b.dir, err = os.Open(b.path); err == nil {
		if err = proc.CheckCgroup2(b.dir); err != nil {
			err = fmt.Errorf("no process can start in %s, which needs Linux 5.7 and clone3 (%w)", b.path, err)
		}
	}
	if err == nil {
		err = b.try()
	}
	if err != nil {
		return nil, errors.Join(err, b.remove())
	}
	return b, nil
}

// try gives up each controller that cannot be used, and fails if the cgroup cannot even freeze and count.
func (b *v2) try() error {
	b.can.capsCPU = b.can.capsCPU && b.tryCPUQuota(writeFile(b.path, "cpu.max", "max"))
	b.can.capsMemory = b.can.capsMemory &&
		b.tryMemoryLimit(cmp.Or(writeFile(b.path, "memory.max", "max"), checkKey(b.path, "memory.stat", "anon")))
	return cmp.Or(checkKey(b.path, "cpu.stat", "usage_usec"), tryFreezer(b))
}

func (*v2) name() string                  { return "cgroup2" }
func (b *v2) abilities() abilities        { return b.can }
func (b *v2) birthplace() proc.Birthplace { return proc.Birthplace{Cgroup2: b.dir} }

func (b *v2) limit(limits Limits) error {
	cpuMax, memoryMax := "max", "max"
	if limits.CPUs != 0 {
		cpuQuota, period := quota(limits.CPUs)
		cpuMax = fmt.Sprintf("%d %d", cpuQuota, period)
	}
	if limits.Memory != 0 {
		memoryMax = fmt.Sprint(limits.Memory)
	}
	var err error
	if b.can.capsCPU {
		err = writeFile(b.path, "cpu.max", cpuMax)
	}
	if err == nil && b.can.capsMemory {
		err = writeFile(b.path, "memory.max", memoryMax)
	}
	if err != nil {
		return fmt.Errorf("cannot set the task's limits: %w", err)
	}
	return nil
}

// freeze does not wait for the kernel to finish, since from now on no process runs any of its own code.
func (b *v2) freeze() error { return writeFile(b.path, "cgroup.freeze", "1") }
func (b *v2) thaw() error   { return writeFile(b.path, "cgroup.freeze", "0") }

func (b *v2) read() reading {
	cpu := cgroupfs.Keys(b.path, "cpu.stat")
	r := reading{
		cpu:       time.Duration(cpu["usage_usec"]) * time.Microsecond,
		throttled: time.Duration(cpu["throttled_usec"]) * time.Microsecond,
	}
	if b.can.capsMemory {
		memory := cgroupfs.Keys(b.path, "memory.stat")
		// A page that was read back keeps its place in swap, and is in both figures.
		swap := readNumber(b.path, "memory.swap.current")
		r.memory = memory["anon"] + memory["shmem"] + swap - min(swap, memory["swapcached"])
		r.oomKills = cgroupfs.Keys(b.path, "memory.events")["oom_kill"]
	}
	return r
}

func (b *v2) remove() error {
	_ = b.dir.Close()
	return destroy(b.path)
}

package cgroup

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"allot/internal/cgroupfs"
	"allot/internal/proc"
)

// The CPU controller is last, so that a thread joins it last and leaves it first.
var v1Controllers = []string{"memory", "freezer", "cpuacct", "cpu"}

// v1 confines with one cgroup in each hierarchy, beneath our own.
type v1 struct {
	dirs map[string]string // the task's cgroup for each controller
	// The "tasks" files of the task's cgroups and of our own, once for each hierarchy.
	inside, outside []*os.File
	can             abilities
	downgrades
}

func openV1(_ *proc.Tree, name string) (backend, error) {
	b := &v1{dirs: map[string]string{}}
	for _, controller := range slices.Backward(v1Controllers) {
		_, own, ok := cgroupfs.Own(controller)
		err := checkWritable(own)
		if !ok {
			err = fmt.Errorf("the %s controller is not mounted as cgroup v1", controller)
		}
		if err != nil && controller == "memory" {
			continue // some kernels boot without it; the Group then samples memory
		} else if err != nil {
			return nil, err
		}
		b.dirs[controller] = filepath.Join(own, name)
	}
	var err error
	for _, dir := range b.hierarchies() {
		err = cmp.Or(err, os.MkdirAll(dir, 0o755))
	}
	if err == nil {
		err = b.openTaskFiles()
	}
	if err == nil {
		err = b.try()
	}
	if err != nil {
		return nil, errors.Join(err, b.remove())
	}
	return b, nil
}

// hierarchies lists the task's cgroups. Controllers that are mounted together share one.
func (b *v1) hierarchies() (dirs []string) {
	for _, controller := range v1Controllers {
		if dir, ok := b.dirs[controller]; ok && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (b *v1) openTaskFiles() error {
	for _, dir := range b.hierarchies() {
		inside, err := os.OpenFile(filepath.Join(dir, "tasks"), os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		b.inside = append(b.inside, inside)
		outside, err := os.OpenFile(filepath.Join(dir, "..", "tasks"), os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		b.outside = append(b.outside, outside)
	}
	return nil
}

// try finds out what the kernel does for us, and fails if that is too little.
func (b *v1) try() error {
	b.can = abilities{countsCPU: true, capsCPU: b.tryCPUQuota(b.limitCPU(0))}
	if dir := b.dirs["memory"]; dir != "" {
		b.can.capsMemory = b.tryMemoryLimit(cmp.Or(b.limitMemory(0), checkKey(dir, "memory.stat", "total_rss")))
	}
	_, err := os.ReadFile(filepath.Join(b.dirs["cpuacct"], "cpuacct.usage"))
	if err = cmp.Or(err, tryFreezer(b)); err != nil {
		return err
	}
	return b.birthplace().Try()
}

func (*v1) name() string { return "cgroup1" }

func (b *v1) abilities() abilities { return b.can }

// In v1 each thread has its own cgroups and a child gets those of the thread that forks it. That
// thread joins the task's cgroups for the fork, so the child runs no instruction unconfined.
func (b *v1) birthplace() proc.Birthplace {
	const thisThread = "0"
	return proc.Birthplace{Around: func(fork func()) (err error) {
		for _, tasks := range b.inside {
			_, joinErr := tasks.WriteString(thisThread)
			err = errors.Join(err, joinErr)
		}
		if err == nil {
			fork()
		}
		for _, tasks := range slices.Backward(b.outside) {
			_, leaveErr := tasks.WriteString(thisThread)
			err = errors.Join(err, leaveErr)
		}
		return err
	}}
}

func (b *v1) limit(limits Limits) error {
	if b.can.capsCPU {
		if err := b.limitCPU(limits.CPUs); err != nil {
			return fmt.Errorf("cannot limit CPU: %w", err)
		}
	}
	if b.can.capsMemory {
		_ = b.limitMemory(limits.Memory) // a limit below present use is refused; the Group then finds the breach by itself
	}
	return nil
}

const v1Unlimited = int64(-1)

func (b *v1) limitCPU(cpus float64) error {
	cpuQuota, period := quota(cpus)
	// v1 refuses a quota above an enclosing one, which then holds the task anyway.
	if cpus == 0 || float64(cpuQuota)/float64(period) >= enclosingQuota(b.dirs["cpu"]) {
		cpuQuota = v1Unlimited
	}
	if err := writeFile(b.dirs["cpu"], "cpu.cfs_period_us", fmt.Sprint(period)); err != nil {
		return err
	}
	return writeFile(b.dirs["cpu"], "cpu.cfs_quota_us", fmt.Sprint(cpuQuota))
}

func (b *v1) limitMemory(bytes uint64) error {
	return writeFile(b.dirs["memory"], "memory.limit_in_bytes", fmt.Sprint(cmp.Or(int64(bytes), v1Unlimited)))
}

// Niceness counts only inside a cgroup. Against the processes beside it, such as the volunteer's, the
// task has its cgroup's shares: these are what that many processes would have at this niceness.
func (b *v1) yield(nice int, idle bool, cpus float64) {
	// From Linux 5.15 a cgroup can be idle as a process can. It then takes no shares.
	_ = writeFile(b.dirs["cpu"], "cpu.idle", map[bool]string{false: "0", true: "1"}[idle])
	shares := 1024 / math.Pow(1.25, float64(nice)) * max(1, cpus)
	_ = writeFile(b.dirs["cpu"], "cpu.shares", strconv.Itoa(int(math.Round(shares)))) // the quota still holds
}

func enclosingQuota(dir string) float64 {
	for dir = filepath.Dir(dir); readNumber(dir, "cpu.cfs_period_us") > 0; dir = filepath.Dir(dir) {
		if quota := readNumber(dir, "cpu.cfs_quota_us"); quota > 0 { // no limit is -1, which reads as 0
			return float64(quota) / float64(readNumber(dir, "cpu.cfs_period_us"))
		}
	}
	return 1e9
}

// freeze does not wait for the kernel to finish, since from now on no process runs any of its own code.
func (b *v1) freeze() error { return writeFile(b.dirs["freezer"], "freezer.state", "FROZEN") }
func (b *v1) thaw() error   { return writeFile(b.dirs["freezer"], "freezer.state", "THAWED") }

func (b *v1) read() reading {
	r := reading{
		cpu:       time.Duration(readNumber(b.dirs["cpuacct"], "cpuacct.usage")),
		throttled: time.Duration(cgroupfs.Keys(b.dirs["cpu"], "cpu.stat")["throttled_time"]),
	}
	if dir := b.dirs["memory"]; b.can.capsMemory {
		memory := cgroupfs.Keys(dir, "memory.stat")
		r.memory = memory["total_rss"] + memory["total_shmem"] + memory["total_swap"]
		r.oomKills = cgroupfs.Keys(dir, "memory.oom_control")["oom_kill"]
	}
	return r
}

func (b *v1) remove() error {
	for _, file := range slices.Concat(b.inside, b.outside) {
		_ = file.Close()
	}
	return destroy(b.hierarchies()...)
}

package cpuview

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"allot/internal/topology"
)

const cpuDir = "/sys/devices/system/cpu"

func dirOf(cpu int) string { return filepath.Join(cpuDir, "cpu"+strconv.Itoa(cpu)) }

func onlineCPUs() []int {
	text, _ := os.ReadFile(filepath.Join(cpuDir, "online"))
	return topology.ParseList(string(text))
}

// HidesAny reports whether the host has CPUs online beside these.
func HidesAny(cpus []int) bool { return len(onlineCPUs()) != len(cpus) }

// Mount puts the view in place. This process must have a mount namespace of its own.
func Mount(cpus []int) error {
	// Without this, root's mounts would show on the whole host. The host's later mounts still show here.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("mount: %w", err)
	}
	// The files are made in memory, over a folder that is covered only until they are in place.
	workshop := dirOf(cpus[0])
	if err := unix.Mount("allot", workshop, "tmpfs", 0, "mode=755"); err != nil {
		return fmt.Errorf("mount on %s: %w", workshop, err)
	}
	return errors.Join(coverAll(workshop, cpus), unix.Unmount(workshop, unix.MNT_DETACH))
}

func coverAll(workshop string, cpus []int) error {
	online := onlineCPUs()
	cpuinfo, cpuinfoErr := os.ReadFile("/proc/cpuinfo")
	stat, statErr := os.ReadFile("/proc/stat")
	err := errors.Join(cpuinfoErr, statErr, os.Mkdir(filepath.Join(workshop, "empty"), 0o555))
	for name, text := range map[string]string{
		"online": topology.FormatList(cpus) + "\n", "zero": "0\n",
		"cpuinfo": narrowCPUInfo(string(cpuinfo), cpus), "stat": narrowStat(string(stat), cpus),
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(workshop, name), []byte(text), 0o444))
	}
	cover := func(target, name string) {
		if err != nil {
			return
		}
		// A CPU that cannot be turned off has no file to say that it is online.
		if failure := unix.Mount(filepath.Join(workshop, name), target, "", unix.MS_BIND, ""); failure != nil && !errors.Is(failure, fs.ErrNotExist) {
			err = fmt.Errorf("mount on %s: %w", target, failure)
		}
	}
	cover(filepath.Join(cpuDir, "online"), "online")
	cover(filepath.Join(cpuDir, "present"), "online") // the library cpuinfo, which PyTorch uses, counts these
	cover("/proc/cpuinfo", "cpuinfo")
	cover("/proc/stat", "stat")
	for _, cpu := range online {
		if !slices.Contains(cpus, cpu) { // programs count cores by these, which Linux removes from an offline CPU
			cover(filepath.Join(dirOf(cpu), "topology"), "empty")
			cover(filepath.Join(dirOf(cpu), "online"), "zero")
		}
	}
	return err
}

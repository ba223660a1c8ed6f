package cgroup

import (
	"fmt"

	"allot/internal/cgroupfs"
)

// A cgroup's files can be there and still be denied, as by AppArmor or SELinux. So a back end uses each
// of them once, while its cgroup is still empty.

// downgrades holds the words for each controller that a back end has found it cannot use.
type downgrades []string

func (d downgrades) detours() []string { return d }

// tryCPUQuota returns whether the kernel can cap the CPU, given how setting a quota went.
func (d *downgrades) tryCPUQuota(err error) bool {
	if err != nil {
		*d = append(*d, denied("set a CPU quota", err, "it caps the task by short freezes"))
	}
	return err == nil
}

// tryMemoryLimit returns whether the kernel can hold the memory, given how setting and reading it went.
func (d *downgrades) tryMemoryLimit(err error) bool {
	if err != nil {
		*d = append(*d, denied("use the memory controller", err, "it samples the task's memory"))
	}
	return err == nil
}

func tryFreezer(b backend) error {
	if err := b.freeze(); err != nil {
		return err
	}
	return b.thaw()
}

// checkKey reports a file that cannot be read, or lacks a figure that the back end needs.
func checkKey(dir, name, key string) error {
	if _, ok := cgroupfs.Keys(dir, name)[key]; !ok {
		return fmt.Errorf("cannot read %s from %s/%s", key, dir, name)
	}
	return nil
}

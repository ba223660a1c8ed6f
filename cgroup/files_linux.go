package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"allot/internal/cgroupfs"
	"allot/internal/proc"
)

// The library's Stat reads some twenty files, and its Freeze waits with no deadline, so the files on
// the sampling path are read and written here.

func writeFile(dir, name, value string) error {
	return os.WriteFile(filepath.Join(dir, name), []byte(value), 0)
}

func readNumber(dir, name string) uint64 {
	value, _ := strconv.ParseUint(cgroupfs.Read(dir, name), 10, 64)
	return value
}

func checkWritable(dir string) error {
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return fmt.Errorf("%s is not writable (%w)", dir, err)
	}
	return nil
}

// Sweep removes the cgroups that earlier runs in a slot left, with their processes. The caller must
// hold the slot's lock.
func Sweep(mark string) int { return Remove(anyRun(mark)) }

// Leftovers lists the processes that Sweep would kill.
func Leftovers(mark string) (left []proc.Info) {
	var pids []int
	for _, root := range find(anyRun(mark)) {
		for _, dir := range withChildren(root) {
			pids = append(pids, members(dir)...)
		}
	}
	slices.Sort(pids)
	for _, pid := range slices.Compact(pids) { // under v1 a process is in one cgroup for each controller
		if id, ok := proc.Identify(pid); ok {
			left = append(left, id.Named())
		}
	}
	return left
}

func anyRun(mark string) (pattern string) { return "allot-" + mark + "-*" }

// Remove kills the processes of the cgroups whose name matches pattern, deletes the cgroups, and
// returns how many it found.
func Remove(pattern string) int {
	found := find(pattern)
	_ = destroy(found...) // what cannot be removed is somebody else's
	return len(found)
}

// find looks in each place where a task's cgroup can be made.
func find(pattern string) (found []string) {
	var parents []string
	for _, controller := range v1Controllers {
		if _, dir, ok := cgroupfs.Own(string(controller)); ok {
			parents = append(parents, dir)
		}
	}
	if own, delegated, err := v2Parents(); err == nil {
		parents = append(parents, own, delegated)
	}
	slices.Sort(parents)
	for _, parent := range slices.Compact(parents) {
		names, _ := fs.Glob(os.DirFS(parent), pattern)
		for _, name := range names {
			found = append(found, filepath.Join(parent, name))
		}
	}
	return found
}

// destroy kills the processes of these cgroups and deletes them, with any that the app made inside.
func destroy(dirs ...string) error {
	var err error
	for deadline := time.Now().Add(2 * time.Second); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		var nested []string
		for _, dir := range dirs {
			if err := unix.Rmdir(dir); errors.Is(err, unix.EBUSY) || errors.Is(err, unix.ENOTEMPTY) {
				nested = append(nested, withChildren(dir)...)
			}
		}
		if len(nested) == 0 {
			return nil
		}
		for _, dir := range nested {
			killMembers(dir)
		}
		for _, dir := range slices.Backward(nested) {
			_ = writeFile(dir, "freezer.state", "THAWED") // v1 delays SIGKILL until then
			err = os.Remove(dir)
		}
	}
	return fmt.Errorf("cannot remove the task's cgroup: %w", err)
}

func withChildren(root string) (dirs []string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return nil
	})
	return dirs
}

func killMembers(dir string) {
	if writeFile(dir, "cgroup.kill", "1") == nil { // v2, from Linux 5.14
		return
	}
	candidates := map[int]proc.Identity{}
	for _, pid := range members(dir) {
		if id, ok := proc.Identify(pid); ok && pid != os.Getpid() {
			candidates[pid] = id
		}
	}
	// Only a pid that is listed both before and after it was identified is surely a member.
	for _, pid := range members(dir) {
		if id, ok := candidates[pid]; ok {
			id.Kill()
		}
	}
}

func members(dir string) (pids []int) {
	for _, word := range strings.Fields(cgroupfs.Read(dir, "cgroup.procs")) {
		pid, _ := strconv.Atoi(word)
		pids = append(pids, pid)
	}
	return pids
}

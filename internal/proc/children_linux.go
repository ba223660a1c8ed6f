package proc

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
)

// unknownThreads is the count of threads to give for a process whose status has not been read.
const unknownThreads = 0

// childLister returns a function that lists the children of this process or of a descendant, for one
// walk. It reads the kernel's lists. Where those are missing or denied, it takes one census of the host.
func childLister() func(pid, threads int) []int {
	return listerWith(descendants.byParent)
}

func listerWith(census func() map[int][]int) func(pid, threads int) []int {
	byParent := sync.OnceValue(census)
	return func(pid, threads int) []int {
		if !procIsOurs() {
			return nil
		}
		if HostAccess().Children == nil {
			// A sandbox may still deny the lists of some processes, such as those that are undumpable.
			if children, denied := childrenFromFiles(pid, threads); !denied {
				return children
			}
		}
		return byParent()[pid]
	}
}

// childrenFromFiles reads a file for each thread, since the kernel lists a child under the thread that forked it.
func childrenFromFiles(pid, threads int) (children []int, denied bool) {
	tids := []int{pid}
	if threads != 1 {
		tids = numberedEntries(procPath(pid, "task"))
	}
	for _, tid := range tids {
		more, err := childrenOfThread(pid, tid)
		if errors.Is(err, fs.ErrPermission) {
			return nil, true
		}
		children = append(children, more...)
	}
	return children, false
}

func childrenOfThread(pid, tid int) ([]int, error) {
	var buffer [512]byte
	data, err := readInto(buffer[:], procPath(pid, "task/"+strconv.Itoa(tid)+"/children"))
	return numbers(strings.Fields(string(data))), err
}

func numberedEntries(path string) []int {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = dir.Close() }()
	names, _ := dir.Readdirnames(0)
	return numbers(names)
}

func numbers(words []string) (values []int) {
	for _, word := range words {
		if value, err := strconv.Atoi(word); err == nil {
			values = append(values, value)
		}
	}
	return values
}

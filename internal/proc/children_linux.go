package proc

import (
	"os"
	"strconv"
	"strings"
	"sync"
)

var hasChildrenFiles = sync.OnceValue(func() bool {
	self := os.Getpid()
	_, err := os.Stat(procPath(self, "task/"+strconv.Itoa(self)+"/children"))
	return err == nil
})

// unknownThreads is the count of threads to give for a process whose status has not been read.
const unknownThreads = 0

// childLister returns a function that lists a process's children. Its cost does not depend on the
// host's other processes, unless the kernel was built without CONFIG_PROC_CHILDREN.
func childLister() func(pid, threads int) []int {
	if hasChildrenFiles() {
		return childrenFromFiles
	}
	byParent := sync.OnceValue(childrenByParent)
	return func(pid, _ int) []int { return byParent()[pid] }
}

// childrenFromFiles reads a file for each thread, since the kernel lists a child under the thread that forked it.
func childrenFromFiles(pid, threads int) (children []int) {
	tids := []int{pid}
	if threads != 1 {
		tids = numberedEntries(procPath(pid, "task"))
	}
	var buffer [512]byte
	for _, tid := range tids {
		data, _ := readInto(buffer[:], procPath(pid, "task/"+strconv.Itoa(tid)+"/children"))
		children = append(children, numbers(strings.Fields(string(data)))...)
	}
	return children
}

func childrenByParent() map[int][]int {
	children := map[int][]int{}
	for _, pid := range numberedEntries("/proc") {
		if s, err := readStat(pid); err == nil {
			children[s.parent] = append(children[s.parent], pid)
		}
	}
	return children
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

package proc

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Birthplace needs nothing here: the tree's own Job Object is the confinement.
type Birthplace struct{}

// Start starts a process of the task, born in the tree's job and in a new one for its family.
func (t *Tree) Start(spec Spec, _ Birthplace) (Family, error) {
	job, err := newJob()
	if err != nil {
		return 0, err
	}
	if class := priorityClass(spec.Nice); class != 0 {
		// This keeps programs from raising their own. It may need a privilege; they start in the class anyway.
		var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
		limits.BasicLimitInformation.LimitFlags, limits.BasicLimitInformation.PriorityClass = windows.JOB_OBJECT_LIMIT_PRIORITY_CLASS, class
		_ = job.Limit(limits)
	}
	number, f := t.lastFamily+1, &family{job: job}
	spec.Env = append(slices.Clip(spec.Env), fmt.Sprintf("%s=%s.%d", MarkVariable, t.mark, number))
	if spec.Scratch != "" {
		f.stop.file = filepath.Join(spec.Scratch, fmt.Sprintf("allot_stop_%d", number))
		f.stop.remove() // a run that was killed may have left it
		spec.Env = append(spec.Env, stopVariable+"="+f.stop.file)
	}
	if f.leader, f.pid, err = createProcess(spec, t.job, job); err != nil {
		job.close()
		return 0, err
	}
	t.lastFamily, t.families[number] = number, f
	announceEnd(f.leader)
	return number, nil
}

// StartBeside starts a helper of ours that is no part of the task. It ends when we do, or when stop is called.
func StartBeside(spec Spec) (stop func(), err error) {
	job, err := newJob()
	if err != nil {
		return nil, err
	}
	process, _, err := createProcess(spec, job)
	if err != nil {
		job.close()
		return nil, err
	}
	_ = windows.CloseHandle(process)
	return sync.OnceFunc(job.close), nil
}

// VariableKey is the same for all spellings of one variable's name.
func VariableKey(name string) string { return strings.ToUpper(name) }

// priorityClass follows BOINC's scale. With 0, Windows passes on our own class if that is low.
func priorityClass(nice *int) uint32 {
	switch {
	case nice == nil:
		return 0
	case *nice > 10:
		return windows.IDLE_PRIORITY_CLASS
	case *nice > 0:
		return windows.BELOW_NORMAL_PRIORITY_CLASS
	case *nice == 0:
		return windows.NORMAL_PRIORITY_CLASS
	case *nice >= -10:
		return windows.ABOVE_NORMAL_PRIORITY_CLASS
	}
	return windows.HIGH_PRIORITY_CLASS
}

// createProcess starts a process that is in these jobs, the outermost first, before it runs at all.
func createProcess(spec Spec, jobs ...Job) (process windows.Handle, pid uint32, err error) {
	path, line, err := CommandFor(&spec)
	if err != nil {
		return 0, 0, err
	}
	var wide [3]*uint16
	for i, text := range []string{path, line, spec.Dir} {
		if text == "" {
			continue
		}
		if wide[i], err = windows.UTF16PtrFromString(text); err != nil {
			return 0, 0, err
		}
	}
	environment, err := environmentBlock(spec.Env)
	if err != nil {
		return 0, 0, err
	}
	var streams [3]windows.Handle
	for i, file := range []*os.File{spec.Stdin, spec.Stdout, spec.Stderr} {
		if streams[i], err = inheritable(file); err != nil {
			return 0, 0, err
		}
		defer func() { _ = windows.CloseHandle(streams[i]) }()
	}
	attributes, err := birthAttributes(streams[:], jobs)
	if err != nil {
		return 0, 0, err
	}
	defer attributes.Delete()

	startup := &windows.StartupInfoEx{ProcThreadAttributeList: attributes.List()}
	startup.Cb, startup.Flags = uint32(unsafe.Sizeof(*startup)), windows.STARTF_USESTDHANDLES
	startup.StdInput, startup.StdOutput, startup.StdErr = streams[0], streams[1], streams[2]
	// A group of its own keeps Ctrl-C for us. It shares our console, which under the client has no
	// window, so that Ctrl-Break can reach it.
	flags := priorityClass(spec.Nice) | windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_UNICODE_ENVIRONMENT | windows.EXTENDED_STARTUPINFO_PRESENT
	if _, err := windows.GetConsoleCP(); err != nil {
		flags |= windows.CREATE_NO_WINDOW
	}
	if len(spec.PinTo) > 0 {
		flags |= windows.CREATE_SUSPENDED
	}
	var info windows.ProcessInformation
	if err := windows.CreateProcess(wide[0], wide[1], nil, nil, true, flags, &environment[0], wide[2], &startup.StartupInfo, &info); err != nil {
		return 0, 0, err
	}
	defer func() { _ = windows.CloseHandle(info.Thread) }()
	if len(spec.PinTo) > 0 {
		if err := pinNewborn(info, spec.PinTo); err != nil {
			_ = windows.CloseHandle(info.Process) // it ends when the caller closes its job
			return 0, 0, err
		}
	}
	return info.Process, info.ProcessId, nil
}

func birthAttributes(inherited []windows.Handle, jobs []Job) (*windows.ProcThreadAttributeListContainer, error) {
	const jobList, handleSize = 0x2000D, unsafe.Sizeof(windows.Handle(0)) // PROC_THREAD_ATTRIBUTE_JOB_LIST
	list, err := windows.NewProcThreadAttributeList(2)
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		list.Update(windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST, unsafe.Pointer(&inherited[0]), uintptr(len(inherited))*handleSize),
		list.Update(jobList, unsafe.Pointer(&jobs[0]), uintptr(len(jobs))*handleSize))
	if err != nil {
		list.Delete()
	}
	return list, err
}

// inheritable returns a handle for a child. A stream that we lack becomes NUL.
func inheritable(file *os.File) (handle windows.Handle, err error) {
	if _, err := windows.GetFileType(windows.Handle(file.Fd())); err != nil || file == nil {
		if file, err = os.OpenFile(os.DevNull, os.O_RDWR, 0); err != nil {
			return 0, err
		}
		defer file.Close()
	}
	self := windows.CurrentProcess()
	err = windows.DuplicateHandle(self, windows.Handle(file.Fd()), self, &handle, 0, true, windows.DUPLICATE_SAME_ACCESS)
	return handle, err
}

// environmentBlock sorts as Windows wants it. Of two values for one name, the later counts.
func environmentBlock(entries []string) (block []uint16, err error) {
	byName := map[string]string{}
	for _, entry := range entries {
		if name, _, ok := strings.Cut(entry[min(1, len(entry)):], "="); ok { // a name may start with "="
			byName[strings.ToUpper(entry[:1]+name)] = entry
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		wide, err := windows.UTF16FromString(byName[name])
		if err != nil {
			return nil, err
		}
		block = append(block, wide...)
	}
	return append(block, 0, 0), nil
}

// AwaitStoppedHelpers does nothing here.
func AwaitStoppedHelpers() {}

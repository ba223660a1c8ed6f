package filewatch

import (
	"maps"

	"golang.org/x/sys/unix"
)

// pathArgument says which arguments of a system call name a file.
type pathArgument struct {
	kind   Kind
	folder int // the descriptor that a relative path starts at; none for the current folder
	path   int
	flags  int // those of open, which then decide the kind; none for any other call
}

const none = -1

// plain is a path that starts at the current folder, and at is one that follows its folder's descriptor.
func plain(kind Kind, path int) pathArgument { return pathArgument{kind, none, path, none} }
func at(kind Kind, folder int) pathArgument  { return pathArgument{kind, folder, folder + 1, none} }

// watchedCalls lists them by number.
func watchedCalls() map[uint32][]pathArgument {
	calls := map[uint32][]pathArgument{
		unix.SYS_OPENAT:     {{Read, 0, 1, 2}},
		unix.SYS_OPENAT2:    {at(Read, 0)},
		unix.SYS_EXECVE:     {plain(Run, 0)},
		unix.SYS_EXECVEAT:   {at(Run, 0)},
		unix.SYS_CHDIR:      {plain(Look, 0)},
		unix.SYS_STATX:      {at(Look, 0)},
		unix.SYS_FACCESSAT:  {at(Look, 0)},
		unix.SYS_FACCESSAT2: {at(Look, 0)},
		unix.SYS_MKDIRAT:    {at(MakeFolder, 0)},
		unix.SYS_MKNODAT:    {at(Write, 0)},
		unix.SYS_UNLINKAT:   {at(Write, 0)},
		unix.SYS_FCHMODAT:   {at(Write, 0)},
		unix.SYS_UTIMENSAT:  {at(Write, 0)},
		unix.SYS_TRUNCATE:   {plain(Write, 0)},
		unix.SYS_SYMLINKAT:  {at(Write, 1)},
		unix.SYS_LINKAT:     {at(Read, 0), at(Write, 2)},
		unix.SYS_RENAMEAT2:  {at(Write, 0), at(Write, 2)},
	}
	maps.Copy(calls, processorCalls())
	return calls
}

// filter holds up each watched call until the listener has answered. A 32-bit program has other numbers, and is not watched.
func filter() []unix.SockFilter {
	const (
		numberField, processorField = 0, 4 // in struct seccomp_data
		load                        = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		ifEqual                     = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		answer                      = unix.BPF_RET | unix.BPF_K
	)
	allow := unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_ALLOW}
	program := []unix.SockFilter{{Code: load, K: processorField}, {Code: ifEqual, Jt: 1, K: auditProcessor}, allow, {Code: load, K: numberField}}
	for number := range watchedCalls() {
		program = append(program, unix.SockFilter{Code: ifEqual, Jf: 1, K: number}, unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_USER_NOTIF})
	}
	return append(program, allow)
}

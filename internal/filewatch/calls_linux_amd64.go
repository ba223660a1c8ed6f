package filewatch

import "golang.org/x/sys/unix"

const auditProcessor = unix.AUDIT_ARCH_X86_64

func processorCalls() map[uint32][]pathArgument {
	return map[uint32][]pathArgument{
		unix.SYS_OPEN:       {{Read, none, 0, 1}},
		unix.SYS_CREAT:      {plain(Write, 0)},
		unix.SYS_STAT:       {plain(Look, 0)},
		unix.SYS_LSTAT:      {plain(Look, 0)},
		unix.SYS_NEWFSTATAT: {at(Look, 0)},
		unix.SYS_ACCESS:     {plain(Look, 0)},
		unix.SYS_MKDIR:      {plain(MakeFolder, 0)},
		unix.SYS_RMDIR:      {plain(Write, 0)},
		unix.SYS_UNLINK:     {plain(Write, 0)},
		unix.SYS_CHMOD:      {plain(Write, 0)},
		unix.SYS_SYMLINK:    {plain(Write, 1)},
		unix.SYS_LINK:       {plain(Read, 0), plain(Write, 1)},
		unix.SYS_RENAME:     {plain(Write, 0), plain(Write, 1)},
		unix.SYS_RENAMEAT:   {at(Write, 0), at(Write, 2)},
	}
}

package filewatch

import "golang.org/x/sys/unix"

const auditProcessor = unix.AUDIT_ARCH_AARCH64

func processorCalls() map[uint32][]pathArgument {
	return map[uint32][]pathArgument{
		unix.SYS_NEWFSTATAT: {at(Look, 0)},
		unix.SYS_RENAMEAT:   {at(Write, 0), at(Write, 2)},
	}
}

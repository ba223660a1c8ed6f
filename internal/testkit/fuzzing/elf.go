package fuzzing

import (
	"debug/elf"
	"encoding/binary"
)

// ELF returns the smallest program that names a loader. A real one is too large to be a useful seed.
func ELF(loader string) string {
	const headerBytes, segmentBytes = 64, 56
	data, _ := binary.Append(nil, binary.LittleEndian, struct { // cannot fail for fields of a fixed size
		elf.Header64
		elf.Prog64
	}{
		elf.Header64{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), 1}, Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_RISCV),
			Version: 1, Phoff: headerBytes, Ehsize: headerBytes, Phentsize: segmentBytes, Phnum: 1,
		},
		elf.Prog64{Type: uint32(elf.PT_INTERP), Off: headerBytes + segmentBytes, Filesz: uint64(len(loader))},
	})
	return string(data) + loader
}

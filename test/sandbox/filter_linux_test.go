package sandbox

import (
	"encoding/binary"
	"fmt"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

// What a seccomp filter does with a call.
const (
	refuse  = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	unknown = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	trap    = unix.SECCOMP_RET_TRAP
	kill    = unix.SECCOMP_RET_KILL_PROCESS
)

// A rule is a piece of a filter. It either gives an answer or goes on to the next piece.
type rule []unix.SockFilter

// Offsets in struct seccomp_data. An argument's is that of its lower half, on a little-endian machine.
const callNumber, firstArgument, argumentSize = 0, 16, 8

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

// skipUnless skips some instructions unless the loaded number compares so with value.
func skipUnless(comparison uint16, value uint32, instructions uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | comparison | unix.BPF_K, K: value, Jf: instructions}
}

func give(answer uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: answer}
}

func calls(answer uint32, numbers ...uint32) (r rule) {
	for _, number := range numbers {
		r = append(r, load(callNumber), skipUnless(unix.BPF_JEQ, number, 1), give(answer))
	}
	return r
}

// callsFrom matches every call that is at least as new as first.
func callsFrom(answer, first uint32) rule {
	return rule{load(callNumber), skipUnless(unix.BPF_JGE, first, 1), give(answer)}
}

// negative is the least value that an int below 0 has for a filter, which compares without a sign.
const negative = 1 << 31

// callWith matches a call whose argument, counted from 0, is at least least.
func callWith(answer, number, argument, least uint32) rule {
	return rule{
		load(callNumber), skipUnless(unix.BPF_JEQ, number, 3),
		load(firstArgument + argument*argumentSize), skipUnless(unix.BPF_JGE, least, 1), give(answer),
	}
}

// callWithFlag matches a call whose first argument has a flag.
func callWithFlag(answer, number, flag uint32) rule {
	return rule{load(callNumber), skipUnless(unix.BPF_JEQ, number, 3), load(firstArgument), skipUnless(unix.BPF_JSET, flag, 1), give(answer)}
}

// filter allows every call that no rule answers.
func filter(rules ...rule) denial {
	return func(s slot) {
		var program []unix.SockFilter
		for _, r := range rules {
			program = append(program, r...)
		}
		code, err := binary.Append(nil, binary.NativeEndian, append(program, give(unix.SECCOMP_RET_ALLOW)))
		testkit.Check(s.t, err)
		path := fmt.Sprint(s.ProjectDir, "/filter-", len(s.Prelude))
		s.Write(path, string(code))
		s.Prelude += " filter " + path
	}
}

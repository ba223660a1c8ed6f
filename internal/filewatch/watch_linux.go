package filewatch

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"allot/internal/proc"
)

// Watch is the listener for one program.
type Watch struct {
	ours, theirs *os.File // the ends of the socket to the stage
	calls        map[uint32][]pathArgument
	root         os.FileInfo // ours
	closing      atomic.Bool
	served       chan struct{} // nil unless Begin has succeeded
}

// Prepare returns what to start in place of a program, which gets no standard input. Unless user is 0, the
// program runs with that number as its user and group, which takes root. After the start, call Begin.
func Prepare(spec proc.Spec, user int) (proc.Spec, *Watch, error) {
	root, err := os.Stat("/")
	if err != nil {
		return spec, nil, err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return spec, nil, err
	}
	w := &Watch{ours: os.NewFile(uintptr(pair[0]), "the stage"), theirs: os.NewFile(uintptr(pair[1]), "the watch"), calls: watchedCalls(), root: root}
	stage := proc.Self(stageRole, append([]string{strconv.Itoa(user)}, spec.Args...)...)
	spec.Path, spec.Args, spec.Stdin = stage.Path, stage.Args, w.theirs
	return spec, w, nil
}

// Begin has a goroutine ask judge about each access. If it returns an error, the program runs unwatched.
func (w *Watch) Begin(judge Judge) error {
	w.theirs.Close()
	message, control := make([]byte, 256), make([]byte, unix.CmsgSpace(4))
	length, controlLength, err := 0, 0, error(unix.EINTR)
	for err == unix.EINTR {
		length, controlLength, _, _, err = unix.Recvmsg(int(w.ours.Fd()), message, control, unix.MSG_CMSG_CLOEXEC)
	}
	if err != nil {
		return err
	}
	headers, _ := unix.ParseSocketControlMessage(control[:controlLength])
	if len(headers) == 0 {
		return errors.New(string(message[:length]))
	}
	descriptors, err := unix.ParseUnixRights(&headers[0])
	if err != nil {
		return err
	}
	w.served = make(chan struct{})
	go w.serve(descriptors[0], judge)
	return nil
}

// Close ends the watch. A watched program that still lives can then open no file.
func (w *Watch) Close() {
	if w.closing.Store(true); w.served != nil {
		<-w.served
	}
	w.ours.Close()
	w.theirs.Close()
}

// call and reply have the layouts of struct seccomp_notif and seccomp_notif_resp.
type call struct {
	id     uint64
	thread uint32
	_      uint32
	number uint32
	_      uint32
	_      uint64
	args   [6]uint64
}

type reply struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

func (w *Watch) serve(listener int, judge Judge) {
	defer close(w.served)
	defer unix.Close(listener)
	// From Linux 6.6 on, the caller and this thread then take turns on one CPU, which is much faster.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for !w.closing.Load() {
		var c call
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, _ = unix.Poll(ready, 50); ready[0].Revents&unix.POLLHUP != 0 {
			return
		} else if ready[0].Revents == 0 || ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c)) != 0 {
			continue // a signal has come, to us or to the caller
		}
		answer := reply{id: c.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		if errno := w.verdict(c, judge); errno != 0 {
			answer = reply{id: c.id, errno: -int32(errno)}
		}
		for ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer)) == unix.EINTR {
		}
	}
}

func ioctl(fd int, request uintptr, value unsafe.Pointer) syscall.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(value))
	return errno
}

func (w *Watch) verdict(c call, judge Judge) syscall.Errno {
	for _, argument := range w.calls[c.number] {
		path := c.path(argument)
		if path == "" {
			continue
		}
		program, root := c.link("exe"), w.rootOf(c)
		for _, kind := range c.kinds(argument) {
			if errno := judge(Access{Kind: kind, Path: path, Program: program, Root: root}); errno != 0 {
				return errno
			}
		}
	}
	return 0
}

func (w *Watch) rootOf(c call) string {
	root := fmt.Sprintf("/proc/%d/root", c.thread)
	if info, err := os.Stat(root); err != nil || os.SameFile(info, w.root) {
		return ""
	}
	return root
}

func (c call) kinds(argument pathArgument) []Kind {
	if argument.flags == none {
		return []Kind{argument.kind}
	}
	switch flags := c.args[argument.flags]; {
	case flags&unix.O_PATH != 0:
		return []Kind{Look}
	case flags&unix.O_ACCMODE == unix.O_WRONLY || flags&unix.O_TRUNC != 0:
		return []Kind{Write}
	case flags&unix.O_ACCMODE == unix.O_RDWR || flags&unix.O_CREAT != 0:
		return []Kind{Read, Write}
	}
	return []Kind{Read}
}

func (c call) link(name string) string {
	target, _ := os.Readlink(fmt.Sprintf("/proc/%d/%s", c.thread, name))
	return target
}

// path returns "" for a call that names no file or one of the kernel's own, and if the caller has died.
func (c call) path(argument pathArgument) string {
	// A read that crosses into a page which is not mapped fails as a whole, so each page is asked for by itself.
	var buffer [unix.PathMax]byte
	address := uintptr(c.args[argument.path])
	first := len(buffer) - int(address%uintptr(len(buffer)))
	local := []unix.Iovec{{Base: &buffer[0]}}
	local[0].SetLen(len(buffer))
	length, _ := unix.ProcessVMReadv(int(c.thread), local, []unix.RemoteIovec{{Base: address, Len: first}, {Base: address + uintptr(first), Len: len(buffer) - first}}, 0)
	text, _, _ := bytes.Cut(buffer[:max(0, length)], []byte{0})
	path := string(text)
	if path != "" && path[0] != '/' {
		folder := "cwd"
		if argument.folder != none && int32(c.args[argument.folder]) != unix.AT_FDCWD {
			folder = fmt.Sprint("fd/", int32(c.args[argument.folder]))
		}
		if folder = c.link(folder); !strings.HasPrefix(folder, "/") {
			return ""
		}
		path = strings.TrimSuffix(folder, "/") + "/" + path
	}
	for _, kernel := range []string{"/proc/", "/sys/", "/dev/"} {
		if strings.HasPrefix(path+"/", kernel) && !strings.HasPrefix(path, "/dev/shm/") {
			return ""
		}
	}
	return path
}

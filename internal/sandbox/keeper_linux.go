package sandbox

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"allot/internal/cpuview"
	"allot/internal/proc"
	"allot/internal/topology"
)

// The keeper is a copy of Allot that has all rights in the task's user namespace, which Allot itself cannot
// join. It builds the other namespaces, and hands them over through the socket that is its standard input.
const keeperRole = "allot:keeper"

// keeper is Allot's end. One goroutine must make all calls.
type keeper struct {
	socket *os.File
	stop   func()
}

func startKeeper(ownNetwork bool) (*keeper, error) {
	if err := proc.MayUseNamespaces(); err != nil {
		return nil, err
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	k, spec := &keeper{socket: os.NewFile(uintptr(ends[0]), "keeper")}, proc.Self(keeperRole)
	if ownNetwork {
		spec.Args = append(spec.Args, wantNetwork)
	}
	spec.Stdin, spec.OwnMounts, spec.OwnUser = os.NewFile(uintptr(ends[1]), "keeper"), true, true
	defer spec.Stdin.Close()
	if k.stop, err = proc.StartBeside(spec); err != nil {
		k.socket.Close()
		if errors.Is(err, unix.ENOSPC) { // whose own text would blame the disk
			err = errors.New("user.max_user_namespaces allows no more")
		}
		return nil, err
	}
	return k, nil
}

func (k *keeper) close() {
	k.stop()
	k.socket.Close()
}

const (
	answerBytes = 1024 // every answer has this size, so that two never run together
	mostFiles   = 3
)

// send does not wait. receive takes the answers in order, and notices a keeper that has gone.
func (k *keeper) send(r request) { _, _ = k.socket.WriteString(r.line()) }

func (k *keeper) receive() (files []*os.File, err error) {
	text, rights := make([]byte, answerBytes), make([]byte, unix.CmsgSpace(4*mostFiles))
	n, rightsBytes := 0, 0
	for err = unix.EINTR; err == unix.EINTR; {
		n, rightsBytes, _, _, err = unix.Recvmsg(int(k.socket.Fd()), text, rights, unix.MSG_CMSG_CLOEXEC|unix.MSG_WAITALL)
	}
	if n < answerBytes {
		return nil, errors.New("the helper that builds them has died")
	}
	messages, _ := unix.ParseSocketControlMessage(rights[:rightsBytes])
	if len(messages) == 0 {
		return nil, errors.New(unix.ByteSliceToString(text))
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	for _, fd := range fds {
		files = append(files, os.NewFile(uintptr(fd), "namespace"))
	}
	return files, err
}

// RunKeeper does the work of the keeper, if args are its own. It ends when Allot does.
func RunKeeper(args []string) (isKeeper bool) {
	if args[0] != keeperRole {
		return false
	}
	runtime.LockOSThread()                                     // so that no request gets the main thread, whose namespaces /proc/self shows
	proc.IgnoreSignals(unix.SIGTERM, unix.SIGINT, unix.SIGHUP) // at a shutdown Allot gets one too, and must not find us gone first
	var network <-chan answer
	if slices.Contains(args, wantNetwork) { // now, since it takes as long as a root
		network = onNewThread(newNetwork)
	}
	requests, built := bufio.NewReader(os.Stdin), &namespaces{mounts: map[Image]*os.File{}}
	for {
		line, err := requests.ReadString('\n')
		if err != nil {
			return true
		}
		r, pending := parseRequest(line), network
		if r.want != wantNetwork {
			pending = onNewThread(func() ([]*os.File, error) { return built.serve(r) })
		}
		a, text := <-pending, make([]byte, answerBytes)
		if a.err != nil {
			copy(text[:answerBytes-1], a.err.Error())
			a.files = nil
		}
		_ = unix.Sendmsg(0, text, rightsTo(a.files), nil, 0) // if Allot has gone, the next read says so
		runtime.KeepAlive(a.files)
	}
}

type answer struct {
	files []*os.File
	err   error
}

// onNewThread runs work that moves its thread into other namespaces. The thread ends when the work does.
func onNewThread(work func() ([]*os.File, error)) <-chan answer {
	done := make(chan answer, 1)
	go func() {
		runtime.LockOSThread()
		files, err := work()
		done <- answer{files, err}
	}()
	return done
}

func rightsTo(files []*os.File) []byte {
	if len(files) == 0 {
		return nil
	}
	var fds []int
	for _, file := range files {
		fds = append(fds, int(file.Fd()))
	}
	return unix.UnixRights(fds...)
}

// namespaces is what the keeper has built.
type namespaces struct {
	mounts          map[Image]*os.File
	hasSharedMemory bool
}

func (n *namespaces) serve(r request) ([]*os.File, error) {
	if r.policy.Restricts && !n.hasSharedMemory {
		if err := mountSharedMemory(); err != nil {
			return nil, err
		}
		n.hasSharedMemory = true
	}
	err := os.NewSyscallError("unshare", unix.Unshare(unix.CLONE_FS))
	if err == nil && r.want == wantView {
		err = os.NewSyscallError("setns", unix.Setns(int(n.mounts[r.image].Fd()), unix.CLONE_NEWNS))
	}
	if err != nil {
		return nil, err
	}
	mounts, err := unshare(unix.CLONE_NEWNS, "mnt")
	if err != nil {
		return nil, err
	}
	switch r.want {
	case wantView:
		return []*os.File{mounts}, cpuview.Mount(topology.ParseList(r.cpus))
	case wantOverlayTrial:
		return []*os.File{mounts}, tryOverlay()
	}
	n.mounts[r.image] = mounts
	user, errUser := os.Open("/proc/self/ns/user")
	if err := cmp.Or(errUser, buildRoot(r.policy, r.image)); err != nil {
		return nil, err
	}
	root, err := os.OpenFile("/", unix.O_PATH, 0)
	return []*os.File{user, mounts, root}, err
}

// unshare moves the calling thread into a new namespace, and opens that.
func unshare(kind int, name string) (*os.File, error) {
	if err := unix.Unshare(kind); errors.Is(err, unix.ENOSPC) {
		return nil, fmt.Errorf("user.max_%s_namespaces allows no more", name)
	} else if err != nil {
		return nil, os.NewSyscallError("unshare", err)
	}
	return os.Open("/proc/thread-self/ns/" + name)
}

// newNetwork makes a network that has nothing but loopback.
func newNetwork() ([]*os.File, error) {
	network, err := unshare(unix.CLONE_NEWNET, "net")
	if err != nil {
		return nil, err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	defer func() { _ = unix.Close(socket) }()
	loopback, _ := unix.NewIfreq("lo")
	loopback.SetUint16(unix.IFF_UP)
	return []*os.File{network}, os.NewSyscallError("loopback", unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
}

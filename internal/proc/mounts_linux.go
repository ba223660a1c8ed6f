package proc

import (
	"cmp"
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// giveOwnMounts lets a child mount what only it and its descendants see. Without root that takes a user
// namespace, in which the child keeps its user. Root would lose its rights over other users' files in one.
func giveOwnMounts(sys *syscall.SysProcAttr, ownUser bool) {
	sys.Cloneflags = unix.CLONE_NEWNS
	if user, group := os.Geteuid(), os.Getegid(); user != 0 || ownUser {
		sys.Cloneflags |= unix.CLONE_NEWUSER
		sys.UidMappings = []syscall.SysProcIDMap{{ContainerID: user, HostID: user, Size: 1}}
		sys.GidMappings = []syscall.SysProcIDMap{{ContainerID: group, HostID: group, Size: 1}}
		sys.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	}
	if ownUser { // overlayfs works with the rights of whoever mounted it, and needs those over files
		sys.AmbientCaps = append(sys.AmbientCaps, unix.CAP_SYS_CHROOT, unix.CAP_NET_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN)
	}
}

// TryWithOwnMounts runs a short helper to its end, and returns what it has complained of. The caller must
// be the goroutine that reaps.
func TryWithOwnMounts(spec Spec) error {
	if err := checkSafe(unix.SYS_CLONE); err != nil {
		return err
	}
	complaints, stderr, err := os.Pipe()
	if err != nil {
		return err
	}
	defer complaints.Close()
	spec.OwnMounts, spec.Stderr = true, stderr
	pid, err := forkExec(spec, nil, 0)
	if err = cmp.Or(err, stderr.Close()); err != nil {
		return err
	}
	complaint, _ := io.ReadAll(complaints)
	status, err := awaitChild(pid)
	if exit := exitOf(Unclaimed, status, nil); err == nil && !exit.OK() {
		return errors.New(cmp.Or(strings.TrimSpace(string(complaint)), "a trial "+exit.String()))
	}
	return err
}

// Become replaces a helper that had its own mounts by a program, which gets none of its rights to mount.
func Become(spec Spec) error {
	runtime.LockOSThread() // both settings belong to a thread, and only the one that calls exec lives on
	if os.Geteuid() != 0 {
		var none [2]unix.CapUserData
		if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
			return err
		}
	}
	_ = unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0) // as forkExec has done for the first thread
	return syscall.Exec(spec.Path, spec.Args, spec.Env)
}

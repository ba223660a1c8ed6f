package sandbox

import (
	"errors"
	"fmt"

	"allot/internal/report"
)

// The versions of Landlock that have brought what Allot uses.
const (
	abiWithRenames  = 2 // Linux 5.19
	abiWithTruncate = 3 // Linux 6.2
	abiWithSignals  = 6 // Linux 6.12
	abiWithSockets  = 9
)

// Image is an unpacked image.
type Image struct {
	Dir     string // absolute
	Name    string // tells it from the task's other images, as a file's name
	Version string // changes with its content; empty if that is unknown
}

// ImageHome is the home folder in an image that names none. The image's files are all the user's own, as they are root's under Docker.
const ImageHome = "/root"

// NamespaceRemedy is short, so that it fits into a notice.
const NamespaceRemedy = "allow user namespaces; on Ubuntu: sysctl kernel.apparmor_restrict_unprivileged_userns=0"

// OverlayRemedy is the advice for a host that allows namespaces, but cannot mount an image in them.
const OverlayRemedy = "load the kernel's module for overlayfs: modprobe overlay"

// ErrNotLinux is why Windows has neither layer.
var ErrNotLinux = errors.New("Windows has no sandbox, and cannot run an image") //nolint:staticcheck // a name

// Support says which layers this host has given a task. An error says why it has not given one.
type Support struct {
	NoNamespaces, NoOwnNetwork, NoLandlock error

	LandlockABI   int
	NetworkWanted bool
	AsRoot        bool
}

// A Gap is something that the sandbox does not protect on this host, with the remedy.
type Gap struct{ What, Remedy string }

// Report says how far each part holds.
func (s Support) Report() report.Sandbox {
	r := report.Sandbox{Files: report.Open, Network: report.Open, Signals: report.Open, LandlockABI: s.LandlockABI, Namespaces: s.NoNamespaces == nil}
	if r.Namespaces {
		r.Files = report.Enforced
	} else if s.NoLandlock == nil {
		r.Files = report.Partly
	}
	if s.NetworkWanted {
		r.Network = report.Allowed
	} else if s.NoOwnNetwork == nil {
		r.Network = report.Enforced
	}
	if s.LandlockABI >= abiWithSignals {
		r.Signals = report.Enforced
	}
	return r
}

// Summary is the Report in words.
func (s Support) Summary() string {
	r := s.Report()
	words := map[string]string{report.Enforced: "enforced", report.Partly: "partly enforced", report.Open: "not enforced", report.Allowed: "allowed by the job"}
	landlock := fmt.Sprintf("Landlock ABI %d", r.LandlockABI)
	means := "namespaces and " + landlock
	switch {
	case !r.Namespaces && s.NoLandlock != nil:
		means = "neither namespaces nor Landlock"
	case !r.Namespaces:
		means = landlock + " alone"
	case s.NoLandlock != nil:
		means = "namespaces alone"
	}
	return fmt.Sprintf("files %s, network %s, signals %s (%s)", words[r.Files], words[r.Network], words[r.Signals], means)
}

// Shortfall is the first gap that a job with "required" does not accept, or nil. Signals do not count, as few kernels can hold them.
func (s Support) Shortfall() *Gap {
	r := s.Report()
	if filesHold := r.Namespaces || s.LandlockABI >= abiWithTruncate; !filesHold || r.Network == report.Open {
		return &s.Gaps()[0]
	}
	return nil
}

// Gaps lists all that does not hold, the worst first.
func (s Support) Gaps() (gaps []Gap) {
	if errors.Is(s.NoNamespaces, ErrNotLinux) {
		return []Gap{{"there is no sandbox on Windows, so steps can use all that the client's user can", "run the task on Linux"}}
	}
	add := func(remedy, format string, args ...any) {
		gaps = append(gaps, Gap{fmt.Sprintf(format, args...), remedy})
	}
	const newKernel = "use Linux 6.12 or later, with landlock in its lsm= list"
	if s.NoNamespaces != nil && s.NoLandlock != nil {
		add(NamespaceRemedy, "files are open, as this host gives neither namespaces (%v) nor Landlock (%v)", s.NoNamespaces, s.NoLandlock)
	}
	if s.Report().Network == report.Open {
		add(NamespaceRemedy, "the network is open, as this host gives no network namespace (%v)", s.NoOwnNetwork)
	}
	if s.NoNamespaces != nil && s.NoLandlock == nil {
		add(NamespaceRemedy, "without namespaces (%v), a step can still %s", s.NoNamespaces, s.beyondLandlock())
	}
	if s.NoLandlock != nil {
		add(newKernel, "without Landlock (%v), a step can signal other processes of this user, and can use links to misdirect the files that Allot opens for it", s.NoLandlock)
	} else if s.LandlockABI < abiWithSignals {
		add(newKernel, "a step can signal other processes of this user, as Landlock ABI %d cannot prevent that", s.LandlockABI)
	}
	if s.LandlockABI < abiWithSignals && s.Report().Network != report.Enforced {
		add(newKernel, "a step can reach abstract Unix sockets, such as an X server's")
	}
	if s.AsRoot {
		add("run as another user", "a step runs as root, so it can read files such as /etc/shadow, and change the kernel's settings in /proc")
	}
	return gaps
}

func (s Support) beyondLandlock() string {
	acts := "use all of /dev/shm, "
	if s.LandlockABI < abiWithTruncate {
		acts += "truncate this user's files, "
	}
	if s.LandlockABI < abiWithSockets {
		acts += "connect to Unix sockets, "
	}
	return acts + "and change the modes and times of this user's files"
}

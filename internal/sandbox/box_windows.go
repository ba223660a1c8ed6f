package sandbox

import (
	"io/fs"
	"os/exec"

	"allot/internal/proc"
	"allot/internal/report"
)

// Box encloses nothing on Windows, and its Support says so.
type Box struct {
	policy  Policy
	support Support
	temp    string
}

// New returns a box that restricts nothing.
func New(network bool) *Box {
	return &Box{support: Support{NoNamespaces: ErrNotLinux, NoOwnNetwork: ErrNotLinux, NoLandlock: ErrNotLinux, NetworkWanted: network}}
}

// Order leaves the policy aside.
func (*Box) Order(Policy) {}

// Open does nothing.
func (*Box) Open() error { return nil }

// RestrictOwnFiles does nothing.
func RestrictOwnFiles(Policy) {}

// TryOverlay fails.
func (*Box) TryOverlay() error { return ErrNotLinux }

// Enclose fails.
func (*Box) Enclose(*proc.Spec, Image, []int) error { return ErrNotLinux }

// Stat fails.
func (*Box) Stat(Image, string) (fs.FileInfo, error) { return nil, ErrNotLinux }

// Mount fails.
func (*Box) Mount(Image) error { return ErrNotLinux }

// Close does nothing.
func (*Box) Close() {}

// Run fails.
func Run(*exec.Cmd, Policy, report.Sandbox) error { return ErrNotLinux }

// RunKeeper reports that there is no keeper.
func RunKeeper([]string) bool { return false }

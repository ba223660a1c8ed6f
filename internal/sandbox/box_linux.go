package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"allot/internal/fspath"
	"allot/internal/proc"
	"allot/internal/topology"
)

// Box holds the namespaces and rules that a task's programs share. One goroutine must make all calls.
type Box struct {
	policy  Policy
	support Support
	keeper  *keeper  // nil without namespaces
	network *os.File // nil if programs use the host's
	roots   map[Image]*root
	temp    string // as programs name it
	ownTemp bool   // it lies outside the task's folder, and must be removed
	files   []*os.File
}

// root is one view of the file system. Without namespaces it has only rules.
type root struct {
	user, mounts, folder, rules *os.File
	views                       map[string]*os.File // copies of mounts, by the CPUs that they show
}

// New starts the keeper, and does not wait for it. hostNetwork leaves programs the host's network.
// The caller must be the goroutine that reaps, and must call Close.
func New(hostNetwork bool) *Box {
	b := &Box{roots: map[Image]*root{}, support: Support{NetworkWanted: hostNetwork}, temp: "/tmp"}
	b.keeper, b.support.NoNamespaces = startKeeper(!hostNetwork)
	return b
}

// Order has the keeper build the host's root, and does not wait for it. A task that has only images gets
// that root too, since it shows whether mounts work.
func (b *Box) Order(policy Policy) {
	b.policy = policy
	b.support.LandlockABI, b.support.NoLandlock = landlockABI()
	b.support.AsRoot = os.Geteuid() == 0
	if b.keeper == nil {
		return
	}
	_ = b.makeTemp() // to spare the keeper, which is still starting; it tries again, and reports an error
	b.keeper.send(request{want: wantRoot, policy: policy})
	if !b.support.NetworkWanted {
		b.keeper.send(request{want: wantNetwork})
	}
}

// Open waits for what Order has asked for, and makes do with what the host allows.
func (b *Box) Open() error {
	if b.keeper != nil {
		if err := b.receiveNamespaces(); err != nil {
			return err
		}
	}
	if b.keeper == nil {
		b.support.NoOwnNetwork = b.support.NoNamespaces
		return b.openWithoutNamespaces()
	}
	if slices.Contains(fspath.RealPaths(b.policy.Read...), "/tmp") { // programs then see the host's /tmp, and cannot write there
		b.temp = filepath.Join(b.policy.Scratch, TempDir)
	}
	return b.addRules(b.roots[Image{}])
}

// receiveNamespaces ends the keeper if the host forbids its work.
func (b *Box) receiveNamespaces() (err error) {
	b.roots[Image{}], err = b.receiveRoot()
	if !b.support.NetworkWanted {
		files, err := b.receive()
		if b.support.NoOwnNetwork = err; err == nil {
			b.network = files[0]
		}
	}
	if err == nil {
		return nil
	}
	// The cause may be one of the job's paths, or a step's doing. Neither may weaken the sandbox.
	b.keeper.send(request{want: wantRoot, policy: Policy{Restricts: b.policy.Restricts}})
	if _, b.support.NoNamespaces = b.receiveRoot(); b.support.NoNamespaces == nil {
		return fmt.Errorf("cannot build the sandbox: %w; check the paths in the job's [sandbox]", err)
	}
	b.keeper.close()
	b.keeper, b.network = nil, nil
	return nil
}

func (b *Box) makeTemp() error {
	folder, err := makeOwnFolder(b.policy.Scratch, TempDir)
	if err != nil {
		return fmt.Errorf("cannot make the sandbox's temporary folder: %w", err)
	}
	return folder.Close()
}

func (b *Box) openWithoutNamespaces() (err error) {
	if !b.policy.Restricts {
		return nil
	}
	if err := b.makeTemp(); err != nil {
		return err
	}
	b.temp = filepath.Join(b.policy.Scratch, TempDir)
	policy := b.policy
	if len(b.temp) > LongestTemp {
		if short, err := os.MkdirTemp("/tmp", "allot_"); err == nil {
			b.temp, b.ownTemp, policy.Write = short, true, append(slices.Clone(policy.Write), short)
		}
	}
	r := &root{}
	b.roots[Image{}] = r
	if b.support.NoLandlock == nil {
		r.rules, err = hostRules(policy)
		b.files = append(b.files, r.rules)
	}
	return err
}

func (b *Box) receive() ([]*os.File, error) {
	files, err := b.keeper.receive()
	b.files = append(b.files, files...)
	return files, err
}

func (b *Box) receiveRoot() (*root, error) {
	files, err := b.receive()
	if err != nil {
		return nil, err
	}
	return &root{user: files[0], mounts: files[1], folder: files[2], views: map[string]*os.File{}}, nil
}

func (b *Box) addRules(r *root) (err error) {
	if b.policy.Restricts && b.support.NoLandlock == nil {
		r.rules, err = rootRules(b.policy, r.folder, b.network != nil)
		b.files = append(b.files, r.rules)
	}
	return err
}

func (b *Box) rootOf(image Image) (*root, error) {
	if r := b.roots[image]; r != nil {
		return r, nil
	}
	b.keeper.send(request{want: wantRoot, policy: b.policy, image: image})
	r, err := b.receiveRoot()
	if err == nil {
		err = b.addRules(r)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot mount its image: %w", err)
	}
	b.roots[image] = r
	return r, nil
}

// TryOverlay says why this host cannot mount an image, though it gives namespaces.
func (b *Box) TryOverlay() error {
	b.keeper.send(request{want: wantOverlayTrial})
	_, err := b.receive()
	return err
}

// Enclose has a program born in the sandbox, in an image, or both. With cpus, its /proc and /sys show only those.
func (b *Box) Enclose(spec *proc.Spec, image Image, cpus []int) error {
	r, err := b.rootOf(image)
	if err != nil {
		return err
	}
	spec.Dir, spec.Enclosure = cmp.Or(spec.Dir, b.policy.Slot), &proc.Enclosure{Rules: r.rules}
	if b.keeper == nil {
		return nil
	}
	mounts, err := b.viewOf(r, image, cpus)
	spec.Enclosure.Namespaces = slices.DeleteFunc([]*os.File{r.user, mounts, b.network}, func(file *os.File) bool { return file == nil })
	return err
}

func (b *Box) viewOf(r *root, image Image, cpus []int) (*os.File, error) {
	if len(cpus) == 0 {
		return r.mounts, nil
	}
	list := topology.FormatList(cpus)
	if r.views[list] == nil {
		b.keeper.send(request{want: wantView, image: image, cpus: list})
		files, err := b.receive()
		if err != nil {
			return nil, fmt.Errorf("cannot hide the other CPUs from it: %w", err)
		}
		r.views[list] = files[0]
	}
	return r.views[list], nil
}

// Stat looks at a file as the programs in an image see it. The path is absolute.
func (b *Box) Stat(image Image, path string) (fs.FileInfo, error) {
	r, err := b.rootOf(image)
	if err != nil {
		return nil, err
	}
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	fd, err := -1, error(unix.EAGAIN)
	for err == unix.EAGAIN { // a rename anywhere on the host makes the kernel give up on a ".."
		fd, err = unix.Openat2(int(r.folder.Fd()), path, &how)
	}
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	return file.Stat()
}

// Mount builds an image's root, so that later calls for it cannot fail on that.
func (b *Box) Mount(image Image) error {
	_, err := b.rootOf(image)
	return err
}

// Close lets go of the namespaces, which end with their last program.
func (b *Box) Close() {
	if b.keeper != nil {
		b.keeper.close()
	}
	for _, file := range b.files {
		file.Close()
	}
	if b.ownTemp {
		_ = os.RemoveAll(b.temp)
	}
	b.keeper, b.files, b.ownTemp = nil, nil, false
}

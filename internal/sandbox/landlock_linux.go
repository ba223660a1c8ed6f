package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"allot/internal/fspath"
	"allot/internal/proc"
	"allot/internal/taskfiles"
)

// Landlock's rights, as sets.
const (
	readRights   = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	fileRights   = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev | ll.AccessFSResolveUnix
	allRights    = ll.AccessFSResolveUnix<<1 - 1
	streamRights = ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev
	// Programs write to /proc to name their threads, and CUDA fails if it cannot.
	procRights = readRights | ll.AccessFSWriteFile | ll.AccessFSTruncate
)

// landlockABI returns the version that go-landlock will use, or why there is none.
func landlockABI() (int, error) {
	if err := proc.MayUseLandlock(); err != nil {
		return 0, err
	}
	abi, err := ll.LandlockGetABIVersion()
	switch {
	case errors.Is(err, unix.EOPNOTSUPP):
		return 0, errors.New("it is switched off")
	case err != nil:
		return 0, err
	case abi < abiWithRenames:
		return 0, errors.New("its first version would keep programs from moving their own files")
	}
	const signalScopeFixed = 2
	if errata, _ := ll.LandlockGetErrata(); abi >= abiWithSignals && (errata < 0 || errata&signalScopeFixed == 0) {
		return abiWithSignals - 1, nil
	}
	return abi, nil
}

// rules is a Landlock ruleset in the making.
type rules struct {
	hidden []string // real paths
	list   []landlock.Rule
}

// allow leaves out the paths that do not exist.
func (r *rules) allow(rights landlock.AccessFSSet, paths ...string) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			r.add(rights, path, info.IsDir())
		}
	}
}

func (r *rules) add(rights landlock.AccessFSSet, path string, isFolder bool) {
	if !isFolder {
		rights &= fileRights
	}
	r.list = append(r.list, landlock.PathAccess(rights, path).IgnoreIfMissing())
}

// allowAroundHidden is allow for folders that may hold something hidden. Landlock cannot make an exception,
// so such a folder's other entries are allowed one by one.
func (r *rules) allowAroundHidden(rights landlock.AccessFSSet, paths ...string) {
	for _, path := range fspath.RealPaths(paths...) {
		if !r.holdsHidden(path) {
			r.allow(rights, path)
			continue
		}
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			switch child := filepath.Join(path, entry.Name()); {
			case entry.Type() == fs.ModeSymlink, slices.Contains(r.hidden, child): // a link's target is judged where it lies
			case r.holdsHidden(child):
				r.allowAroundHidden(rights, child)
			default:
				r.add(rights, child, entry.IsDir())
			}
		}
	}
}

func (r *rules) holdsHidden(folder string) bool {
	return slices.ContainsFunc(r.hidden, func(hidden string) bool { return hidden != folder && fspath.Within(folder, hidden) })
}

// allowOwnStreams lets a program open /dev/stdin, /dev/stdout and /dev/stderr again. A pipe needs no rule, and can have none.
func (r *rules) allowOwnStreams(p Policy) {
	if !p.Streams {
		return
	}
	for number, rights := range []landlock.AccessFSSet{ll.AccessFSReadFile, streamRights, streamRights} {
		path := fmt.Sprint("/proc/self/fd/", number)
		info, err := os.Stat(path)
		if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket|fs.ModeDir) != 0 {
			continue
		}
		if name, _ := os.Readlink(path); !strings.HasPrefix(name, "/memfd:") {
			r.add(rights, path, false)
		}
	}
}

func (r *rules) build(scopes landlock.ScopedSet) (*os.File, error) {
	fd, _, err := landlock.Config{HandledAccessFS: allRights, Scoped: scopes}.BestEffort().NewRulesetFD(r.list...)
	if err == nil && fd < 0 {
		err = errors.ErrUnsupported
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make the sandbox's rules: %w", err)
	}
	return os.NewFile(uintptr(fd), "Landlock's rules"), nil
}

// taskRules allows the task's files where they are on the host.
func taskRules(p Policy) *rules {
	r := &rules{}
	for _, hidden := range fspath.RealPaths(p.Hidden...) {
		if _, err := os.Lstat(hidden); err == nil {
			r.hidden = append(r.hidden, hidden)
		}
	}
	r.allowAroundHidden(readRights, slices.Concat(systemFolders, networkFiles, p.Read)...)
	r.allowAroundHidden(allRights, p.Write...)
	r.allow(allRights, plainDevices...)
	r.allowOwnStreams(p)
	return r
}

// hostRules is all that holds a program on a host with no namespaces for it.
func hostRules(p Policy) (*os.File, error) {
	r := taskRules(p)
	r.allow(readRights, append(p.drivers(), "/sys")...)
	r.allow(procRights, "/proc")
	r.allow(allRights, append(slices.Clone(p.devices()), "/dev/shm")...)
	return r.build(ll.ScopeSignal | ll.ScopeAbstractUnixSocket)
}

// rootRules allows all of a root that the keeper has built. What it refuses is the ways out of there:
// the files that other processes have open, and the files behind the program's own streams.
func rootRules(p Policy, root *os.File, hasOwnNetwork bool) (*os.File, error) {
	r := &rules{}
	r.allow(allRights, fdPath(root), p.Slot)
	r.allow(readRights, p.Read...)
	r.allow(streamRights, "/dev/pts") // for line_buffered. The root has terminals of its own, so no name leads to the host's.
	r.allow(allRights, os.DevNull)
	r.allowOwnStreams(p)
	if hasOwnNetwork { // abstract sockets are then the task's own, and its programs may meet there
		return r.build(ll.ScopeSignal)
	}
	return r.build(ll.ScopeSignal | ll.ScopeAbstractUnixSocket)
}

// RestrictOwnFiles gives package taskfiles the rights of a step. It gets none in /proc, where Allot's own memory is a file.
func RestrictOwnFiles(policy Policy) {
	if _, err := landlockABI(); err != nil {
		return
	}
	ruleset := sync.OnceValues(func() (*os.File, error) { return taskRules(policy).build(0) })
	taskfiles.Restrict(func() error {
		rules, err := ruleset()
		if err != nil {
			return err
		}
		return restrictThread(rules)
	})
}

// restrictThread puts the calling thread under a ruleset.
func restrictThread(ruleset *os.File) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	return ll.LandlockRestrictSelf(int(ruleset.Fd()), 0)
}

func fdPath(file *os.File) string { return fmt.Sprint("/proc/self/fd/", file.Fd()) }

package rehearsal

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"allot/internal/filewatch"
	"allot/internal/fspath"
	"allot/internal/sandbox"
	"allot/internal/slotnames"
)

// ownRoot is the root of a program in the sandbox or in an image, as a folder of /proc. Some of its paths
// lead to the host's files of the same path. All others are private: the image, the sandbox's /tmp and
// /dev/shm, and the empty folders that hold the rest.
type ownRoot string

func (r ownRoot) at(path string) string { return string(r) + path }

func (r ownRoot) follow(path string) string {
	real, _ := fspath.TraceIn(string(r), path)
	return real
}

// nearest returns a path if it is there, or else the innermost folder above it that is. The path has no links.
func (r ownRoot) nearest(path string) string {
	for path != "/" && !fspath.Exists(r.at(path)) {
		path = filepath.Dir(path)
	}
	return path
}

func (r ownRoot) isPrivate(path string) bool {
	path = r.nearest(path)
	inner, errInner := os.Lstat(r.at(path))
	outer, errOuter := os.Lstat(path)
	return errInner != nil || errOuter != nil || !os.SameFile(inner, outer)
}

// shieldsHost reports whether writing to a path cannot change a file of the host's.
func (r ownRoot) shieldsHost(path string) bool {
	return r.isPrivate(path) || r.isReadOnly(r.nearest(path))
}

// lacksFolderOf reports whether the folder that would hold a path is missing.
func (r ownRoot) lacksFolderOf(path string) bool {
	return r.nearest(filepath.Dir(path)) != filepath.Dir(path)
}

// isOfKernel reports whether a path lies in one of the kernel's own file systems, where the watch does not look.
func isOfKernel(path string) bool {
	return slices.ContainsFunc([]string{"/proc", "/sys", "/dev"}, func(top string) bool { return fspath.Within(top, path) }) && !fspath.Within("/dev/shm", path)
}

// privateKey keeps a private path apart from the host's in fileJudge.written.
func privateKey(path string) string { return "/\x00" + path }

// judgeInOwnRoot judges the host's files as it would with no sandbox, and leaves the private ones to the task.
func (j *fileJudge) judgeInOwnRoot(a filewatch.Access) syscall.Errno {
	root := ownRoot(a.Root)
	switch {
	case a.Program == j.scratch.allot && a.Kind != filewatch.Run: // it builds the root, or zips the outputs
		return 0
	case a.Kind == filewatch.Write || a.Kind == filewatch.MakeFolder:
		return j.judgeWriteIn(root, a)
	}
	j.listWorkingFolders(root)
	path := root.follow(a.Path)
	switch {
	case isOfKernel(path):
	case root.isPrivate(path):
		j.notePrivateRead(root, path, a.Kind)
	case !root.isImage():
		return j.judgeRead(a, path)
	case !fspath.Exists(path):
		j.noteAbsent(path, a.Kind)
		j.noteInWorkingFolder(root, path)
	default:
		a.Kind = min(a.Kind, filewatch.Read) // a script's interpreter is the image's
		return j.judgeRead(a, path)
	}
	return 0
}

func (j *fileJudge) notePrivateRead(root ownRoot, path string, kind filewatch.Kind) {
	// The sandbox covers a hidden file with a device.
	if info, err := os.Lstat(root.at(path)); err == nil && info.Mode()&os.ModeDevice == 0 {
		if info.Mode().IsRegular() {
			j.noteReuse(privateKey(path), kind)
		}
		return
	}
	info, err := os.Stat(path)
	if err != nil {
		j.noteAbsent(path, kind)
		return
	}
	// An image has a /usr and an /opt of its own, and its programs search them in vain as anywhere.
	place := j.places.of(path)
	if root.isImage() && place != inScratch && place != inPromised && !fspath.Within(j.desk, path) || isPythonsOwnSearch(path) {
		return
	}
	if info.Mode().IsRegular() && (place == elsewhere || place == inTemp && kind != filewatch.Look) {
		j.seen.hidden[path] = max(j.seen.hidden[path], kind)
	}
	if j.options.isSandboxed() {
		j.seen.denied[path] = max(j.seen.denied[path], kind)
	}
}

// noteInWorkingFolder notes a file that the slot lacks and that an image has in its own working folder. The image's
// programs may expect to start there.
func (j *fileJudge) noteInWorkingFolder(root ownRoot, path string) {
	name, inSlot := inside(j.scratch.slot, path)
	for _, folder := range j.workingFolders {
		if own := filepath.Join(folder, name); inSlot && fspath.Exists(root.at(root.follow(own))) && root.isPrivate(root.follow(own)) {
			j.seen.inWorkingFolder[name] = folder
		}
	}
}

// listWorkingFolders reads each image once, while it is mounted. The watch cannot show all that a step
// misses there: Python opens no file to learn that a module is missing.
func (j *fileJudge) listWorkingFolders(root ownRoot) {
	if len(j.workingFolders) == 0 {
		return
	}
	top, err := os.Stat(root.at("/"))
	if err != nil || slices.ContainsFunc(j.listedRoots, func(listed os.FileInfo) bool { return os.SameFile(listed, top) }) || !root.isImage() {
		return
	}
	j.listedRoots = append(j.listedRoots, top)
	for _, folder := range j.workingFolders {
		for _, pattern := range []string{"*", "*/*"} {
			names, _ := fs.Glob(os.DirFS(root.at(root.follow(folder))), pattern)
			for _, name := range names {
				j.seen.workingFolderOf[name] = folder
			}
		}
	}
}

func (j *fileJudge) judgeWriteIn(root ownRoot, a filewatch.Access) syscall.Errno {
	folder, name := filepath.Split(strings.TrimRight(a.Path, "/"))
	path := filepath.Join(root.follow(folder), name)
	target, isPrivate := root.follow(path), root.isPrivate(path)
	makesExistingFolder := a.Kind == filewatch.MakeFolder && fspath.Exists(root.at(path))
	// Here the data directory may lie in the sandbox's /tmp. A volunteer's does not, and cannot be written.
	isInDataDirectory := isPrivate && !root.isImage() && j.places.of(path) == inScratch
	isLink := target != path
	switch {
	case isOfKernel(path) || makesExistingFolder:
	case isInDataDirectory || root.isReadOnly(root.nearest(path)):
		j.noteDeniedWrite(path)
		return syscall.EROFS
	case isPrivate && root.lacksFolderOf(path):
		if sandboxHidesFolder := !root.isImage() && fspath.Exists(filepath.Dir(path)); sandboxHidesFolder && a.Kind == filewatch.Write {
			j.noteDeniedWrite(path)
		}
	case isPrivate && (isOfKernel(target) || root.shieldsHost(target)):
		j.notePrivateWrite(root, path)
	case !isPrivate && isLink && root.shieldsHost(target):
		j.written[path] = time.Now()
	case j.places.of(target) == inPromised: // the job has it in write, or it would be read-only
		j.written[target] = time.Now()
	case isPrivate:
		a.Path = target
		return j.judgeWrite(a)
	default:
		a.Path = path
		return j.judgeWrite(a)
	}
	return 0
}

func (j *fileJudge) notePrivateWrite(root ownRoot, path string) {
	j.written[privateKey(path)] = time.Now()
	for _, output := range j.options.Shipment.Outputs {
		if filepath.Base(output.Name) == filepath.Base(path) && root.isImage() {
			j.seen.writtenInImage[output.Name] = path
		}
	}
}

func (j *fileJudge) noteDeniedWrite(path string) {
	switch {
	case isOptionalCache(path):
	case j.options.isSandboxed():
		j.seen.denied[path] = filewatch.Write
	default:
		j.seen.refused[path] = true
	}
}

// holdsOwnRoots reports whether a path lies where Allot keeps images and private folders. A link
// there leads into such a root, and not to the host's file of that path.
func (s *scratch) holdsOwnRoots(path string) bool {
	own := []string{filepath.Join(s.project, slotnames.Prefix+"cache"), filepath.Join(s.slot, sandbox.TempDir), filepath.Join(s.slot, sandbox.OverlayDir)}
	return slices.ContainsFunc(own, func(folder string) bool { return strings.HasPrefix(path, folder+"/") })
}

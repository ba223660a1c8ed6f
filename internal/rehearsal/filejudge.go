package rehearsal

import (
	"debug/elf"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"allot/internal/diagnose"
	"allot/internal/filewatch"
	"allot/internal/fspath"
	"allot/internal/slotnames"
)

// fileRecord is what the task's programs wanted of files. Its paths have no links.
type fileRecord struct {
	unshipped map[string]filewatch.Kind // names that lie beside the job, and that were sought in vain in the slot
	misplaced map[string]bool           // shipped names that were sought in the project's folder
	linksRead map[string]string         // links that were read, by the file that nobody has opened since
	hidden    map[string]filewatch.Kind // files of this host alone, which the task was told are not there
	refused   map[string]bool           // paths outside the task's folders, which it could not write
	strewn    map[string]bool           // paths that it made among the host's temporary files, and left there
	fromHost  map[string]availability   // programs, libraries and packages of the system

	denied          map[string]filewatch.Kind // paths that the sandbox kept from it
	inWorkingFolder map[string]string         // names that were sought in vain in the slot, and the image's working folder that has them
	workingFolderOf map[string]string         // the names in the top two levels of the images' working folders, and that folder
	writtenInImage  map[string]string         // outputs, and a path in an image that was written and ends in the same name
}

// reuse says what a restarted step has done with the files that it wrote before the quit.
type reuse struct {
	from, to    time.Time // when those were written
	read, found bool      // found is also true if it only asked whether one is there
}

// fileJudge lets the task see only what a volunteer's host would have, and notes what else it wanted.
type fileJudge struct {
	options        Options
	scratch        *scratch
	places         places
	hostFolders    []string
	desk           string   // the job's folder
	workingFolders []string // of the images
	began          time.Time

	mutex       sync.Mutex
	seen        fileRecord
	written     map[string]time.Time
	reuse       *reuse          // of the latest restart
	needed      map[string]bool // libraries that shipped ones need
	listedRoots []os.FileInfo   // see listWorkingFolders
}

func newFileJudge(o Options, s *scratch) (*fileJudge, error) {
	j := &fileJudge{options: o, scratch: s, began: time.Now(), written: map[string]time.Time{}, reuse: &reuse{}, needed: map[string]bool{}, seen: fileRecord{
		unshipped: map[string]filewatch.Kind{}, misplaced: map[string]bool{}, linksRead: map[string]string{}, hidden: map[string]filewatch.Kind{},
		refused: map[string]bool{}, strewn: map[string]bool{}, fromHost: map[string]availability{},
		denied: map[string]filewatch.Kind{}, inWorkingFolder: map[string]string{}, workingFolderOf: map[string]string{}, writtenInImage: map[string]string{},
	}}
	for _, im := range o.Shipment.Images() {
		if folder := filepath.Join("/", im.Config.WorkingDir); folder != "/" {
			j.workingFolders = append(j.workingFolders, folder)
		}
	}
	for _, name := range o.HostHas {
		folder, _ := filepath.Abs(name)
		if info, err := os.Stat(folder); err != nil || !info.IsDir() {
			if filepath.Base(name) == name {
				continue
			}
			return nil, fmt.Errorf("--host-has %s is no folder; name one, or give the bare name of a program or a library", name)
		}
		j.hostFolders = append(j.hostFolders, followLinks(folder))
	}
	j.desk = followLinks(o.Shipment.Folder)
	j.places = newPlaces(s.root, j.desk, j.hostFolders)
	return j, nil
}

func (j *fileJudge) judge(a filewatch.Access) syscall.Errno {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	switch {
	case a.Root != "":
		return j.judgeInOwnRoot(a)
	case a.Kind == filewatch.Write || a.Kind == filewatch.MakeFolder:
		return j.judgeWrite(a)
	case a.Program == j.scratch.allot && a.Kind != filewatch.Run: // it looks at the host, and follows the client's links
		return 0
	}
	return j.judgeRead(a, followLinks(a.Path))
}

// judgeRead takes the access's path with its links followed.
func (j *fileJudge) judgeRead(a filewatch.Access, path string) syscall.Errno {
	info, err := os.Stat(path)
	switch place := j.places.of(path); {
	case err != nil:
		j.noteAbsent(path, a.Kind)
		return 0
	case !info.Mode().IsRegular():
		return 0
	case place == elsewhere || place == inTemp && j.wasThereBefore(path):
		if !isPythonsOwnSearch(path) {
			j.seen.hidden[path] = max(j.seen.hidden[path], a.Kind)
		}
		return syscall.ENOENT
	case place == inSystem || place == inPromised:
		j.noteHostFile(a, path, place)
	default:
		j.noteOwnFile(a, path)
	}
	if a.Kind == filewatch.Run { // the kernel opens a script's interpreter with no call of its own
		return j.judgeInterpreter(path)
	}
	return 0
}

// wasThereBefore tells the host's own temporary files from the task's.
func (j *fileJudge) wasThereBefore(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && j.written[path].IsZero() && info.ModTime().Before(j.began)
}

func (j *fileJudge) judgeWrite(a filewatch.Access) syscall.Errno {
	path := followFolder(a.Path)
	target := followLinks(path)
	if a.Program != j.scratch.allot { // writing to a link that leads to nothing makes the file at its end
		target = slotnames.FollowAbsolute(path)
	}
	isWritable := func(path string) bool {
		place := j.places.of(path)
		return place == inScratch || place == inTemp && (a.Program == j.scratch.allot || !j.wasThereBefore(path))
	}
	switch {
	case a.Kind == filewatch.MakeFolder && fspath.Exists(path):
		return 0
	case a.Program == j.scratch.allot && j.scratch.holdsOwnRoots(path):
		return 0
	// A link to a file of the system may be deleted or renamed, and only root could write through it.
	case isWritable(path) && (isWritable(target) || j.places.of(target) == inSystem):
		if a.Program != j.scratch.allot || filepath.Dir(path) == j.scratch.slot { // of what Allot writes, only the steps' streams matter
			j.written[path] = time.Now()
		}
		if a.Program != j.scratch.allot && j.places.of(path) == inTemp && !fspath.Exists(path) {
			j.seen.strewn[path] = true
		}
		return 0
	case a.Program != j.scratch.allot || j.places.of(target) == elsewhere:
		if !isOptionalCache(path) {
			j.seen.refused[target] = true
		}
	}
	return syscall.EACCES
}

// isOptionalCache reports whether a path is a cache of Python's or fontconfig's. Both try to write one beside the
// files that they read, and work without it.
func isOptionalCache(path string) bool {
	return strings.Contains(path, "__pycache__") || strings.Contains(path, "/fonts/")
}

// noteAbsent notes a name that would have been found at the desk.
func (j *fileJudge) noteAbsent(path string, kind filewatch.Kind) {
	files := j.options.Shipment
	name, inSlot := inside(j.scratch.slot, path)
	if !inSlot {
		var inProject bool
		if name, inProject = inside(j.scratch.project, path); !inProject {
			return
		}
	}
	_, isShipped := files.Find(name)
	switch {
	case isShipped && !inSlot && kind != filewatch.Look && !isLibrary(name): // the loader tries the project's folder first
		j.seen.misplaced[name] = true
	case isShipped || files.BelongsToTask(name) || strings.Contains(name, "__pycache__"):
	case fspath.Exists(filepath.Join(files.Folder, name)):
		j.seen.unshipped[name] = max(j.seen.unshipped[name], kind)
	}
}

func (j *fileJudge) noteOwnFile(a filewatch.Access, path string) {
	if a.Kind != filewatch.Look {
		delete(j.seen.linksRead, path)
		if target, isLink := j.scratch.links[path]; isLink && j.written[path].IsZero() {
			j.seen.linksRead[target], _ = inside(j.scratch.slot, path)
		}
	}
	if a.Kind == filewatch.Read && strings.Contains(filepath.Base(path), ".so") && j.places.of(a.Program) != inScratch {
		j.noteLibrariesOf(path)
	}
	j.noteReuse(path, a.Kind)
}

func (j *fileJudge) noteReuse(path string, kind filewatch.Kind) {
	// A file may have got its path when a folder above it was renamed.
	for r := j.reuse; path != filepath.Dir(path) && !strings.Contains(path, "__pycache__"); path = filepath.Dir(path) {
		if at := j.written[path]; at.After(r.from) && at.Before(r.to) {
			r.read, r.found = r.read || kind != filewatch.Look, true
		}
	}
}

// noteLibrariesOf notes the libraries that a shipped library needs. A program of the host may load one, as Python
// loads an extension.
func (j *fileJudge) noteLibrariesOf(path string) {
	library, err := elf.Open(path)
	if err != nil {
		return
	}
	defer library.Close()
	names, _ := library.ImportedLibraries()
	for _, name := range names {
		j.needed[name] = true
	}
}

// watchReuse starts to record which files the next run uses again. Call it between a quit and the restart, and read
// its result only after the task has ended.
func (j *fileJudge) watchReuse(stepBegan time.Time) *reuse {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.reuse = &reuse{from: stepBegan.Add(-time.Second), to: time.Now()} // a step is noticed a little after it begins
	return j.reuse
}

func (j *fileJudge) noteHostFile(a filewatch.Access, path string, place place) {
	name := filepath.Base(a.Path)
	note := func(what, name string, likely availability) {
		if slices.Contains(j.options.HostHas, name) {
			likely = min(likely, mostHosts)
		}
		if likely != everyHost {
			j.seen.fromHost[what] = likely
		}
	}
	switch {
	case a.Kind == filewatch.Look:
	case place == inPromised || j.places.of(followFolder(a.Path)) == inPromised: // a virtual environment links to the system's Python
		if a.Kind == filewatch.Run {
			note("the program "+filepath.Clean(a.Path), name, mostHosts)
		}
	case a.Kind == filewatch.Run:
		note("the program "+filepath.Clean(a.Path), name, availabilityAmong(name, programsOfEveryHost, programsOfMostHosts))
	case pythonPackage(path) != "":
		note("the Python package "+pythonPackage(path), pythonPackage(path), fewHosts)
	// A program of the system brings its own libraries wherever it is installed.
	case isLibrary(a.Path) && (j.places.of(a.Program) == inScratch || j.needed[name]):
		note("the library "+name, name, availabilityAmong(name, librariesOfEveryHost, librariesOfMostHosts))
	case sharedData(path) != "":
		note("data in "+sharedData(path), name, mostHosts)
	}
}

func (j *fileJudge) judgeInterpreter(script string) syscall.Errno {
	interpreter := diagnose.Interpreter(script)
	if !filepath.IsAbs(interpreter) || !fspath.Exists(interpreter) {
		return 0
	}
	switch path := followLinks(interpreter); j.places.of(path) {
	case elsewhere:
		j.seen.hidden[path] = filewatch.Run
		return syscall.ENOENT
	case inSystem, inPromised:
		j.noteHostFile(filewatch.Access{Kind: filewatch.Run, Path: interpreter}, path, j.places.of(path))
	}
	return 0
}

// result returns what the judge has seen. Call it after the task has ended. A file that the task made itself does not
// count as missing.
func (j *fileJudge) result() fileRecord {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	maps.DeleteFunc(j.seen.unshipped, func(name string, _ filewatch.Kind) bool {
		path := filepath.Join(j.scratch.slot, name)
		return fspath.Exists(path) || !j.written[path].IsZero()
	})
	isOwn := func(path string, _ filewatch.Kind) bool { return !j.written[privateKey(path)].IsZero() }
	maps.DeleteFunc(j.seen.denied, isOwn)
	maps.DeleteFunc(j.seen.hidden, isOwn)
	maps.DeleteFunc(j.seen.inWorkingFolder, func(name, _ string) bool { return !j.written[filepath.Join(j.scratch.slot, name)].IsZero() })
	maps.DeleteFunc(j.seen.strewn, func(path string, _ bool) bool { return !fspath.Exists(path) })
	return j.seen
}

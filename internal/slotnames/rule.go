package slotnames

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"allot/internal/boinc"
	"allot/internal/lazy"
)

// Task is what the rule must know of one task. It is plain data, so that it can be sent to a helper.
type Task struct {
	Claims        []Claim
	InSlot        bool   // a client has set the folder up
	Sporadic      bool   // the app and the client exchange their states through files
	Name          string // the client's name for the task
	Project, Data string // the project's folder and the client's; empty with none
}

// Claim gives a logical name, and the file that it leads to, to an owner. The name may hold AnyNumber.
type Claim struct {
	Name  string
	Owner Owner
}

// Rule answers for the folder as it was when the rule was made. Its paths are absolute or relative to the slot.
type Rule struct {
	task          Task
	slot          string
	project, data string
	ignoresCase   bool

	claims    map[string]Owner // by key
	above     map[string]Owner // the folders that lead to those
	templates []template
}

// New makes the rule for a task in the current folder.
func New(task Task) *Rule {
	r := &Rule{task: task, ignoresCase: ignoresCase(), claims: map[string]Owner{}, above: map[string]Owner{}}
	r.slot, _ = os.Getwd()
	if physical, err := filepath.EvalSymlinks(r.slot); err == nil {
		r.slot = physical
	}
	if task.Project != "" {
		r.project = r.Follow(task.Project)
	}
	if task.Data != "" {
		r.data = r.Follow(task.Data)
	}
	for _, claim := range task.Claims {
		r.add(claim)
	}
	return r
}

// ignoresCase also notices a Windows disk that is mounted on Linux, by the lock file that every running task has.
func ignoresCase() bool {
	lower, _ := os.Lstat("boinc_lockfile")
	upper, _ := os.Lstat("BOINC_LOCKFILE")
	return runtime.GOOS == "windows" || os.SameFile(lower, upper)
}

func (r *Rule) add(claim Claim) {
	if strings.Contains(claim.Name, AnyNumber) {
		r.templates = append(r.templates, template{claim.Owner, numbered(r.key(r.Follow(claim.Name)))})
		return
	}
	if info, err := os.Stat(claim.Name); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return // such as /dev/null
	}
	for _, path := range []string{claim.Name, r.Place(claim.Name), r.Follow(boinc.Resolve(claim.Name))} {
		key := r.key(path)
		r.claims[key] = min(claim.Owner, cmp.Or(r.claims[key], claim.Owner))
		for dir := filepath.Dir(key); claim.Owner != Stream && filepath.IsLocal(dir) && dir != "."; dir = filepath.Dir(dir) {
			r.above[dir] = claim.Owner
		}
	}
}

// key is the same for all spellings of a path. It follows no link.
func (r *Rule) key(path string) string {
	path = r.relative(path)
	if !r.ignoresCase {
		return path
	}
	if strings.Contains(path, "~") { // Windows also knows init_data.xml as INIT_D~1.XML
		if long, err := filepath.EvalSymlinks(path); err == nil {
			path = r.relative(long)
		}
	}
	parts := split(strings.ToLower(path))
	for i, part := range parts {
		parts[i] = cmp.Or(strings.TrimRight(part, ". "), part) // Windows drops these from the end of a name
	}
	return filepath.Join(parts...)
}

// Owner returns whose a path is, or the folder that it lies in. It goes by the name alone.
func (r *Rule) Owner(path string) Owner {
	key := r.key(path)
	top, _, _ := strings.Cut(key, string(filepath.Separator))
	if owner := Fixed(top); owner != Nobody {
		return owner
	}
	if r.task.InSlot && top == ClientLog || r.task.Sporadic && slices.Contains(sporadicNames, top) {
		return Client
	}
	for name := key; name != filepath.Dir(name); name = filepath.Dir(name) {
		if owner := r.claims[name]; owner != Nobody {
			return owner
		}
	}
	for _, t := range r.templates {
		if t.path.MatchString(key) {
			return t.owner
		}
	}
	return Nobody
}

// Beneath returns the owner of a name that the task needs beneath this path, which must therefore stay a folder.
func (r *Rule) Beneath(path string) Owner { return r.above[r.key(path)] }

// HasPrefix reports whether a name at the top of the slot begins as Allot's do.
func (r *Rule) HasPrefix(name string) bool { return strings.HasPrefix(r.key(name), Prefix) }

// The server names an output after its result: NAME_r123_0, or NAME_0 on old servers.
var outputSuffix = lazy.Regexp(`^_(r\d+_)?\d+$`)

// linkedFile returns the file that a soft link, or a symlink that stands for one, leads to.
func (r *Rule) linkedFile(path string) (target string, isLink bool) {
	target = boinc.Resolve(path)
	_, notSymlink := os.Readlink(path)
	if target == path && (notSymlink != nil || r.project == "") {
		return "", false
	}
	target = r.Follow(target)
	folder := r.key(filepath.Dir(target))
	return target, r.project == "" || folder == r.key(r.project) || folder == OutputsDir
}

// IsClientLink reports whether a path is the client's link to a file in the project's folder.
func (r *Rule) IsClientLink(path string) bool {
	_, isLink := r.linkedFile(path)
	return isLink && r.project != ""
}

// IsOutputLink reports whether a path is the client's link to an output. The client does not say which
// links those are. But before the first step only an input exists, and an output is named after the task.
func (r *Rule) IsOutputLink(path string) bool {
	target, isLink := r.linkedFile(path)
	if !isLink {
		return false
	}
	_, missing := os.Lstat(target)
	suffix, afterTask := strings.CutPrefix(filepath.Base(target), r.task.Name)
	return missing != nil || filepath.Dir(target) == OutputsDir || r.task.Name != "" && afterTask && outputSuffix().MatchString(suffix)
}

// Target follows a symlink, and returns the first name on the way that has an owner. All of the
// client's data directory is the client's, but for this slot and this project's folder.
func (r *Rule) Target(link string) (owner Owner, name string) {
	link = r.Place(link)
	end := r.walk(link, func(step string) {
		switch {
		case owner != Nobody || r.within(step, link): // the link itself, and its folders
		case r.IsOutputLink(step):
			owner, name = Output, step
		case r.Owner(step) != Stream: // a stream may itself be a link
			owner, name = r.Owner(step), step
		}
	})
	if owner == Nobody && r.within(r.data, end) && !r.within(".", end) && !r.within(r.project, end) {
		return Client, end
	}
	return owner, name
}

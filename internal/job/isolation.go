package job

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"allot/internal/tomlfile"
)

// Sandbox is what a job asks of the sandbox. The zero value widens nothing.
type Sandbox struct {
	Line        int
	Read, Write []Text // files and folders beside the task's own
	Network     bool
	Required    bool // a host that cannot enforce it must not run the task
}

// EntryPoint is the only word of a command that an image supplies. No job can write it, as it is no known macro.
const EntryPoint Text = "${entry_point}"

// RunsEntryPoint reports whether the step's command comes from its image.
func (s *Step) RunsEntryPoint() bool { return len(s.Command) == 1 && s.Command[0] == EntryPoint }

// CheckEntryPoint takes the command that an image has of its own. It fails if there is none, and a step needs one.
func (j *Job) CheckEntryPoint(image string, command []string) error {
	for i := range j.Steps {
		if s := &j.Steps[i]; s.Image == image && s.RunsEntryPoint() && len(command) == 0 {
			return fmt.Errorf("%s:%d: the image %s has no entry point; give %s a command", j.File, s.Line, image, j.StepLabel(i))
		}
	}
	return nil
}

// HasImages reports whether any step runs in an image.
func (j *Job) HasImages() bool {
	return slices.ContainsFunc(j.Unpacks, func(u Unpack) bool { return u.Image })
}

// UnpackOfImage returns the archive that stands for an image, and whether there is one.
func (j *Job) UnpackOfImage(name string) (Unpack, bool) {
	for _, u := range j.Unpacks {
		if u.Image && u.Archive == Literal(name) {
			return u, true
		}
	}
	return Unpack{}, false
}

func (r *reader) readSandbox(v tomlfile.Value) {
	if _, isFlag := v.Raw().(bool); isFlag {
		v.Fail("sandbox is a table; write the line [sandbox] to turn it on, or leave it out")
	}
	t := v.Table(sandboxSection)
	if !t.Exists() {
		return
	}
	sandbox := &Sandbox{Line: t.Line}
	assign(&sandbox.Read, t.Get("read"), r.sandboxPaths)
	assign(&sandbox.Write, t.Get("write"), r.sandboxPaths)
	assign(&sandbox.Network, t.Get("network"), r.flag)
	assign(&sandbox.Required, t.Get("required"), r.flag)
	r.job.Sandbox = sandbox
}

func (r *reader) sandboxPaths(v tomlfile.Value) (paths []Text) {
	for _, item := range v.List(maxSandboxPaths) {
		path := r.path(slotScope)(item)
		switch {
		case path.DependsOnGrant():
			item.Fail("%.60q depends on the grant, which can change while the sandbox stands; name the folder that holds it", path)
		case strings.HasPrefix(string(path), "~"):
			item.Fail("%.60q starts with ~, which only a shell expands; write the whole path", path)
		case strings.ContainsAny(string(path), "*?"):
			item.Fail("%.60q has a wildcard, and %s takes whole files and folders; name the folder", path, v.Key)
		}
		paths = append(paths, path)
	}
	return paths
}

func (r *reader) image(v tomlfile.Value) string {
	name := r.name(v)
	if strings.Contains(name, ":") {
		v.Fail(`image = %.60q looks like a name in a registry, and Allot uses no network; save it with "docker save -o app.tar", and write image = "app.tar"`, name)
	}
	return CleanName(name) // so that two spellings are one image
}

// addImage makes a step's image one of the job's cached archives, so that it is shipped, unpacked and evicted like any other.
func (r *reader) addImage(s *Step, tables layers) {
	if _, isAdded := r.job.UnpackOfImage(s.Image); s.Image == "" || isAdded {
		return
	}
	r.job.Unpacks = append(r.job.Unpacks, Unpack{
		Line: tables.get("image").Line, Archive: Literal(s.Image), Into: fmt.Sprint("allot_image_", len(r.job.Unpacks)), Cache: true, Image: true,
	})
}

// warnOfPathsInImage is for the files that Allot opens itself. It does that outside the image, where an absolute path is another file.
func (r *reader) warnOfPathsInImage(s *Step, tables, workers layers) {
	if s.Image == "" {
		return
	}
	check := func(in layers, key string, names ...Text) {
		for _, name := range names {
			if written := r.writtenPath(name); path.IsAbs(written) && !strings.HasPrefix(written, "/dev/") || strings.HasPrefix(written, "/dev/shm/") {
				in.get(key).Warn("%s = %.60q is a file of the host, and not of the image, since Allot opens it from outside; keep that file in the slot, and give its name there", key, written)
			}
		}
	}
	checkStreams := func(in layers, streams Streams) {
		check(in, "stdin", streams.Stdin)
		check(in, "stdout", streams.Stdout)
		check(in, "stderr", streams.Stderr)
	}
	check(tables, "progress_file", s.ProgressFile)
	check(tables, "progress_log", s.ProgressLog)
	check(tables, "checkpoint_file", s.CheckpointFiles()...)
	if checkStreams(tables, s.Streams); s.Workers != nil {
		checkStreams(workers, s.Workers.Streams)
	}
	if dir := r.writtenPath(s.Dir); path.IsAbs(dir) {
		tables.get("dir").Warn("dir = %.60q lies in the image, and so does what the step writes by a relative name; give it each output, progress file and checkpoint as ${file:NAME}", dir)
	}
}

// writtenPath expands a path so that it is absolute only if the job or a parameter spells it so, and not through a macro such as ${slot}.
func (r *reader) writtenPath(name Text) string {
	here := func(string) string { return "." }
	return path.Clean(name.Expand(&Values{Params: r.job.Params, Slot: ".", ProjectDir: ".", Input: ".", InputName: ".", File: here, Dir: here}))
}

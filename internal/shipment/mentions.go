package shipment

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/job"
)

// role is the way in which a job names a file.
type role int

const (
	resolved role = iota // by ${file:NAME}, or as a stream that Allot opens: Allot follows the client's link
	archive
	program   // the first word of a command; Allot follows the link here too
	word      // any other word of a command, which a program may open as it stands
	inProject // by ${project_dir}/NAME, which is a physical name
	written   // a stream, a checkpoint or a progress file
)

// mention is one place where a job names what may be a file in the slot.
type mention struct {
	name string
	role role
	line int
	// needed says that the task is sure to fail without the file, unless something makes it first.
	needed bool
	// inImage says that it is the program of a step with an image, which may hold it.
	inImage bool
}

// mentions collects them in the order of the job.
type mentions struct {
	job  *job.Job
	list []mention
}

// elsewhere stands for a macro that leads out of the slot, or that has no value yet.
const elsewhere = "\x00"

// namesInSlot expands a text to a logical name.
func namesInSlot(j *job.Job) *job.Values {
	values := j.NamesAsWritten()
	values.Slot = "."
	return values
}

func mentionsOf(j *job.Job) []mention {
	m := &mentions{job: j}
	for _, u := range j.Unpacks {
		m.addName(u.Archive, archive, u.Line, !u.Optional)
		for _, text := range u.Setup { // it runs in the unpacked folder, so a plain word names nothing in the slot
			m.expand(text, u.Line)
		}
	}
	m.addVariables(j.Env, 1)
	for _, step := range j.Steps {
		if !step.RunsEntryPoint() {
			m.addCommand(step.Command, &step)
		}
		m.addCommand(step.ResumeCommand, &step)
		m.addVariables(step.Env, step.Line)
		m.addStreams(step.Streams, step.Line)
		if w := step.Workers; w != nil {
			m.addCommand(w.Command, &step)
			m.addVariables(w.Env, step.Line)
			m.addStreams(w.Streams, step.Line)
		}
		for _, text := range append(step.CheckpointFiles(), step.ProgressFile, step.ProgressLog) {
			m.addName(text, written, step.Line, false)
		}
	}
	for _, trickle := range j.Trickles {
		m.addName(trickle.File, written, 1, false)
	}
	return m.list
}

// expand notes each ${file:NAME} in a text, and returns the text with the slot as ".".
func (m *mentions) expand(text job.Text, line int) string {
	if _, name, found := strings.Cut(string(text), "${project_dir}/"); found {
		m.add(name, inProject, line, false)
	}
	return text.Expand(&job.Values{
		Params: m.job.Params, Slot: ".", ProjectDir: elsewhere, Input: elsewhere, InputName: elsewhere, Checkpoint: elsewhere,
		Dir: func(string) string { return elsewhere },
		File: func(name string) string {
			m.add(name, resolved, line, false)
			return elsewhere
		},
	})
}

func (m *mentions) add(name string, as role, line int, needed bool) {
	if name = job.CleanName(name); name != "." && !strings.Contains(name, elsewhere) {
		m.list = append(m.list, mention{name: name, role: as, line: line, needed: needed})
	}
}

// addName notes the value of a key that is just a file's name, with or without ${file:}.
func (m *mentions) addName(text job.Text, as role, line int, needed bool) {
	if text.DependsOnGrant() || text.DependsOnUnit() || text.Uses("worker") {
		return
	}
	values := namesInSlot(m.job)
	values.ProjectDir = elsewhere
	m.add(text.Expand(values), as, line, needed)
}

func (m *mentions) addStreams(streams job.Streams, line int) {
	m.addName(streams.Stdin, resolved, line, true)
	m.addName(streams.Stdout, written, line, false)
	m.addName(streams.Stderr, written, line, false)
}

func (m *mentions) addVariables(variables []job.Variable, line int) {
	for _, variable := range variables {
		m.expand(variable.Value, line)
	}
}

func (m *mentions) addCommand(command []job.Text, step *job.Step) {
	for i, text := range command {
		if i == 0 && !text.Uses("project_dir") {
			m.addProgram(text, step)
			continue
		}
		plain := m.expand(text, step.Line)
		if strings.HasPrefix(plain, "-") {
			_, plain, _ = strings.Cut(plain, "=")
		}
		if plain != "" && !filepath.IsAbs(plain) {
			m.add(path.Join(m.expand(step.Dir, step.Line), plain), word, step.Line, false)
		}
	}
}

func (m *mentions) addProgram(text job.Text, step *job.Step) {
	first := len(m.list)
	// A bare name may also be found in PATH. A step with an image also looks in its dir.
	isByMacro, looksInDir := strings.HasPrefix(string(text), "${file:"), step.Image != "" && step.Dir != ""
	m.addName(text, program, step.Line, isByMacro || strings.HasPrefix(string(text), "./") && !looksInDir)
	if len(m.list) == first {
		return
	}
	m.list[first].inImage = step.Image != ""
	if name := m.list[first].name; looksInDir && !isByMacro && !path.IsAbs(name) {
		m.add(path.Join(m.expand(step.Dir, step.Line), name), word, step.Line, false)
	}
}

// scriptEndings tell a command's script from its data. Data that lies beside the job may be left from a run at the desk.
var scriptEndings = []string{".py", ".pyz", ".sh", ".bash", ".pl", ".r", ".jl", ".rb", ".js", ".lua", ".tcl", ".m", ".jar", ".bat", ".cmd", ".ps1"}

func isScript(name string) bool {
	return slices.Contains(scriptEndings, strings.ToLower(path.Ext(name)))
}

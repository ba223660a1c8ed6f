package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"allot/internal/boinc"
	"allot/internal/job"
	"allot/internal/taskfiles"
)

// mostProgramText bounds what CardReader reads of all programs together, since the first step waits for it.
const mostProgramText = 16 << 20

var scriptEndings = []string{".py", ".sh", ".bash", ".pl", ".r", ".jl", ".lua", ".rb", ".js", ".bat", ".cmd", ".ps1"}

// CardReader names a program of the job that shows signs of reading its card from init_data.xml, or returns "".
// It looks at the commands, at the programs that the job has brought, and at the scripts that are passed to them.
// Linking OpenCL is no such sign: a program that takes OpenCL's first device needs the fence.
func (s Setting) CardReader() string {
	left, seen := int64(mostProgramText), map[string]bool{}
	for index := range s.Job.Steps {
		step := &s.Job.Steps[index]
		if step.GPUFence != job.FenceUnset {
			continue
		}
		for _, command := range commandsOf(step) {
			if slices.ContainsFunc(command, func(word job.Text) bool { return boinc.MentionsCard([]byte(word)) }) {
				return s.Job.StepLabel(index)
			}
			for _, path := range s.codeFiles(index, command) {
				if seen[path] || left <= 0 {
					continue
				}
				text := programText(path, left)
				if seen[path], left = true, left-int64(len(text)); boinc.MentionsCard(text) {
					return s.Job.StepLabel(index)
				}
			}
		}
	}
	return ""
}

func commandsOf(step *job.Step) [][]job.Text {
	if step.Workers == nil {
		return [][]job.Text{step.Command, step.ResumeCommand}
	}
	return [][]job.Text{step.Command, step.ResumeCommand, step.Workers.Command}
}

// codeFiles lists a command's program, unless that comes from the host's PATH or an image, and the scripts among its arguments.
func (s Setting) codeFiles(index int, command []job.Text) (paths []string) {
	step, values := &s.Job.Steps[index], s.Values(index)
	for i, word := range job.ExpandAll(command, values) {
		if i == 0 && (step.Image == "" || !filepath.IsAbs(word)) {
			activated := environment{}
			activated.addPrograms(s, step, values)
			if path, err := findProgram(command[0], word, activated["PATH"]); err == nil {
				paths = append(paths, path)
			}
		} else if slices.Contains(scriptEndings, strings.ToLower(filepath.Ext(word))) {
			if !filepath.IsAbs(word) {
				word = filepath.Join(step.Dir.Expand(values), word)
			}
			paths = append(paths, word)
		}
	}
	return paths
}

func programText(path string, limit int64) []byte {
	file, err := taskfiles.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe must not hold the task up
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return boinc.ProgramText(file, limit)
}

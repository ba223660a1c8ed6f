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

// mostProgramText bounds what CardReaders reads of all programs together, since the first step waits for it.
const mostProgramText = 16 << 20

var scriptEndings = []string{".py", ".sh", ".bash", ".pl", ".r", ".jl", ".lua", ".rb", ".js", ".bat", ".cmd", ".ps1"}

// CardReaders returns the indexes of the steps that show signs of reading their card from init_data.xml. It looks at the commands,
// at the programs that the job has brought, and at the scripts that are passed to them.
// Linking OpenCL is no such sign: a program that takes OpenCL's first device needs the fence.
func (s Setting) CardReaders() (steps []int) {
	left, verdicts := int64(mostProgramText), map[string]bool{}
	fileReadsCard := func(path string) bool {
		if _, seen := verdicts[path]; !seen && left > 0 {
			text := programText(path, left)
			verdicts[path], left = boinc.MentionsCard(text), left-int64(len(text))
		}
		return verdicts[path]
	}
	wordNamesCard := func(word job.Text) bool { return boinc.MentionsCard([]byte(word)) }
	for index := range s.Job.Steps {
		step := &s.Job.Steps[index]
		if step.GPUFence == job.FenceUnset && slices.ContainsFunc(commandsOf(step), func(command []job.Text) bool {
			return slices.ContainsFunc(command, wordNamesCard) || slices.ContainsFunc(s.codeFiles(index, command), fileReadsCard)
		}) {
			steps = append(steps, index)
		}
	}
	return steps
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

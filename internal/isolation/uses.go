package isolation

import (
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/job"
)

// uses is what a job's texts name outside the slot.
type uses struct {
	projectDir bool
	files      []string // as written
}

func usesOf(j *job.Job, values job.Values) (u uses) {
	values.File = func(name string) string {
		u.files = append(u.files, name)
		return name
	}
	note := func(texts ...job.Text) {
		for _, text := range texts {
			text.Expand(&values)
			u.projectDir = u.projectDir || text.Uses("project_dir")
		}
	}
	noteProgram := func(command []job.Text, env []job.Variable, streams job.Streams, onHost bool) {
		note(command...)
		note(streams.Stdin)
		for _, variable := range env {
			note(variable.Value)
		}
		if onHost && len(command) > 0 && strings.Contains(string(command[0]), "/") {
			u.files = append(u.files, command[0].Expand(&values))
		}
	}
	for _, archive := range j.Unpacks {
		note(archive.Archive)
		u.files = append(u.files, archive.Archive.Expand(&values))
		noteProgram(archive.Setup, nil, job.Streams{}, true)
	}
	for _, step := range j.Steps {
		note(step.Dir)
		noteProgram(step.Command, slices.Concat(j.Env, step.Env), step.Streams, step.Image == "")
		noteProgram(step.ResumeCommand, nil, job.Streams{}, step.Image == "")
		if w := step.Workers; w != nil {
			if note(w.Inputs); w.Inputs != "" {
				u.files = append(u.files, filepath.Dir(w.Inputs.Expand(&values)))
			}
			noteProgram(w.Command, w.Env, w.Streams, step.Image == "")
		}
	}
	return u
}

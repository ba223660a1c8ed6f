package job

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/BurntSushi/toml"

	"allot/internal/stockxml"
	"allot/internal/textfile"
)

// The converted types hold the keys of job.toml that a job.xml can fill, in the order to print them.
type convertedJob struct {
	GraphicsStatus bool              `toml:"graphics_status,omitempty"`
	GPUFence       bool              `toml:"gpu_fence"` // false, since the stock wrapper hides no card
	Unpacks        []convertedUnpack `toml:"unpack,omitempty"`
	Steps          []convertedStep   `toml:"step"`
	Zip            *convertedZip     `toml:"zip_output,omitempty"`
}

type convertedUnpack struct {
	Archive  Text `toml:"archive"`
	Optional bool `toml:"optional,omitempty"`
	Remove   bool `toml:"remove,omitempty"`
}

type convertedStep struct {
	Name            Text            `toml:"name"`
	Command         []Text          `toml:"command"`
	Daemon          bool            `toml:"daemon,omitempty"`
	Weight          *float64        `toml:"weight,omitempty"`
	Dir             Text            `toml:"dir,omitempty"`
	Stdin           Text            `toml:"stdin,omitempty"`
	Stdout          Text            `toml:"stdout,omitempty"`
	Stderr          Text            `toml:"stderr,omitempty"`
	ProgressFile    Text            `toml:"progress_file,omitempty"`
	CheckpointFile  Text            `toml:"checkpoint_file,omitempty"`
	TimeLimit       string          `toml:"time_limit,omitempty"`
	Priority        string          `toml:"priority,omitempty"`
	AppendArgs      bool            `toml:"append_args,omitempty"`
	ForwardSlashes  bool            `toml:"forward_slashes,omitempty"`
	ClearEnv        bool            `toml:"clear_env,omitempty"`
	ThreadVariables bool            `toml:"thread_variables"`
	Env             map[string]Text `toml:"env,omitempty"`
}

type convertedZip struct {
	Archive  Text     `toml:"archive"`
	Patterns []string `toml:"patterns"`
}

// TOML returns the job.toml that means the same as j, which must come from a job.xml.
func (j *Job) TOML() (string, error) {
	if j.Format != XML {
		return "", fmt.Errorf("cannot convert %s: it is already a job.toml; name a job.xml", j.File)
	}
	if err := j.checkUTF8(); err != nil {
		return "", err
	}
	converted := convertedJob{GraphicsStatus: j.GraphicsStatus, Steps: []convertedStep{}} // a nil list is left out
	for _, u := range j.Unpacks {
		converted.Unpacks = append(converted.Unpacks, convertedUnpack{u.Archive, u.Optional, u.Remove})
	}
	for _, s := range j.Steps {
		converted.Steps = append(converted.Steps, convertStep(s))
	}
	if j.Zip != nil {
		converted.Zip = &convertedZip{Literal(j.Zip.Archive), append([]string{}, j.Zip.Patterns...)}
	}
	var out strings.Builder
	encoder := toml.NewEncoder(&out)
	encoder.Indent = ""
	if err := encoder.Encode(converted); err != nil {
		return "", fmt.Errorf("cannot convert %s: %w", j.File, err)
	}
	// A job.toml has limits, such as on its steps, that a job.xml does not.
	if out.Len() > textfile.MaxTyped {
		return "", fmt.Errorf("cannot convert %s: the result would be above the limit of 1 MiB; keep the job.xml", j.File)
	}
	if _, err := ParseTOML("job.toml", []byte(out.String()), nil); err != nil {
		return "", fmt.Errorf("cannot convert %s: the result would be refused: %w", j.File, err)
	}
	return out.String(), nil
}

func convertStep(s Step) convertedStep {
	converted := convertedStep{
		Name: Literal(s.Name), Command: s.Command, Daemon: s.Daemon, Dir: s.Dir,
		Stdin: s.Streams.Stdin, Stdout: s.Streams.Stdout, Stderr: s.Streams.Stderr,
		ProgressFile: s.ProgressFile, CheckpointFile: s.CheckpointFile,
		Priority:   priorityWords[s.Priority-PriorityLowest],
		AppendArgs: s.AppendArgs, ForwardSlashes: s.ForwardSlashes, ClearEnv: s.ClearEnv,
		ThreadVariables: !s.NoThreadVariables, Env: map[string]Text{},
	}
	if s.Weight != 1 {
		converted.Weight = &s.Weight
	}
	if s.TimeLimit > 0 {
		converted.TimeLimit = s.TimeLimit.String()
	}
	for _, v := range s.Env {
		converted.Env[v.Name] = v.Value
	}
	return converted
}

// checkUTF8 refuses the one thing that job.xml can say and TOML cannot: bytes in another encoding.
func (j *Job) checkUTF8() (err error) {
	check := func(line int, texts ...Text) {
		for _, text := range texts {
			if err == nil && !utf8.ValidString(string(text)) {
				err = fmt.Errorf("%s:%d: %s is not UTF-8, which a job.toml must be; save the file as UTF-8, or keep the job.xml",
					j.File, line, stockxml.Quote(string(text)))
			}
		}
	}
	for _, u := range j.Unpacks {
		check(u.Line, u.Archive)
	}
	for _, s := range j.Steps {
		check(s.Line, s.Command...)
		check(s.Line, Text(s.Name), s.Dir, s.Streams.Stdin, s.Streams.Stdout, s.Streams.Stderr, s.ProgressFile, s.CheckpointFile)
		for _, v := range s.Env {
			check(s.Line, Text(v.Name), v.Value)
		}
	}
	if j.Zip != nil {
		check(j.Zip.Line, Text(j.Zip.Archive), Text(strings.Join(j.Zip.Patterns, " ")))
	}
	return err
}

package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"allot/internal/job"
	"allot/internal/plural"
)

// programView is how Allot follows, stops and resumes a step's program.
type programView struct {
	ProgressFile    string   `json:"progress_file,omitempty"`
	ProgressPattern string   `json:"progress_pattern,omitempty"`
	ProgressLog     string   `json:"progress_log,omitempty"`
	ProgressTotal   float64  `json:"progress_total,omitempty"`
	LineBuffered    bool     `json:"line_buffered,omitempty"`
	StopSignal      string   `json:"stop_signal,omitempty"`
	Launcher        bool     `json:"launcher,omitempty"`
	CheckpointFiles []string `json:"checkpoint_files,omitempty"`
	ResumeCommand   []string `json:"resume_command,omitempty"`
	Inputs          string   `json:"inputs,omitempty"`
	MaxFailed       int      `json:"max_failed,omitempty"`
}

func viewProgram(step *job.Step, values job.Values) programView {
	values.Checkpoint = "${checkpoint}" // known only at a restart
	view := programView{
		Launcher:        step.Launcher,
		CheckpointFiles: job.ExpandAll(step.CheckpointFiles(), &values), ResumeCommand: job.ExpandAll(step.ResumeCommand, &values),
	}
	if step.IsQueue() {
		view.Inputs, view.MaxFailed = step.Workers.Inputs.Expand(&values), step.Workers.MaxFailed
		return view
	}
	view.ProgressFile, view.ProgressLog = step.ProgressFile.Expand(&values), step.ProgressLog.Expand(&values)
	view.ProgressPattern, view.ProgressTotal, view.LineBuffered = step.ProgressPattern, step.ProgressTotal, step.LineBuffered
	return view
}

// details are the lines below a step's command. units is 0 if the inputs are not known yet.
func (v programView) details(units int) (lines []string) {
	add := func(label, text string) {
		if text != "" {
			lines = append(lines, "  "+label+": "+text)
		}
	}
	if v.Inputs != "" && units > 0 {
		add("inputs", fmt.Sprintf("%s, now %s", quoteWord(v.Inputs), plural.Of(units, "file")))
	} else if v.Inputs != "" {
		add("inputs", quoteWord(v.Inputs)+", listed when the step starts")
	}
	if v.MaxFailed > 0 {
		add("may fail", plural.Of(v.MaxFailed, "unit"))
	}
	add("progress", v.progress())
	if v.LineBuffered {
		add("output", "line by line")
	}
	add("checkpoints", quoteCommand(v.CheckpointFiles))
	add("resumes with", quoteCommand(v.ResumeCommand))
	if signal := "SIG" + cmp.Or(v.StopSignal, "TERM"); v.Launcher {
		add("stops with", signal+" to the programs that it launches, and then to the launcher")
	} else if v.StopSignal != "" {
		add("stops with", signal)
	}
	return lines
}

func (v programView) progress() string {
	var parts []string
	switch {
	case v.ProgressLog != "":
		parts = append(parts, quoteWord(v.ProgressPattern)+" in "+quoteWord(v.ProgressLog))
	case v.ProgressPattern != "":
		parts = append(parts, quoteWord(v.ProgressPattern)+" in its output")
	case v.ProgressFile != "":
		parts = append(parts, "the file "+quoteWord(v.ProgressFile))
	}
	if v.ProgressTotal > 0 {
		parts = append(parts, "out of "+strconv.FormatFloat(v.ProgressTotal, 'f', -1, 64))
	}
	return strings.Join(parts, ", ")
}

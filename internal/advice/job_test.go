package advice

import (
	"testing"

	"allot/internal/job"
)

func TestAJobUsesAGPUIfItTellsAProgramOfOne(t *testing.T) {
	for text, want := range map[job.Text]bool{"${gpu}": true, "${boinc_gpu}": true, "${gpus}": true, "$${gpu}": false, "${cpus}": false} {
		for _, step := range []job.Step{{Command: []job.Text{text}}, {ResumeCommand: []job.Text{text}}} {
			if got := UsesGPU(&job.Job{Steps: []job.Step{step}}); got != want {
				t.Errorf("command %q, resume_command %q: got %v", step.Command, step.ResumeCommand, got)
			}
		}
	}
}

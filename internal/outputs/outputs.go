// Package outputs checks a task's outputs as the client will. The client names neither the file nor the
// cause in the result that it reports.
package outputs

import (
	"fmt"
	"os"
	"slices"

	"allot/internal/boinc"
	"allot/internal/job"
	"allot/internal/size"
)

// CheckAll returns the first fault among the job's declared outputs, in the current folder. uploaded lists
// those that were sent early, which the client deletes.
func CheckAll(j *job.Job, uploaded []string) error {
	for _, output := range j.Outputs {
		if slices.ContainsFunc(uploaded, func(name string) bool { return job.CleanName(name) == output.Name }) {
			output.Optional = true
		}
		if err := Check(j.Format, output, boinc.Resolve(output.Name)); err != nil {
			return fmt.Errorf("%s:%d: %w", j.File, output.Line, err)
		}
	}
	return nil
}

// Check says why the client would not accept the file at path as this output.
func Check(format job.Format, output job.Output, path string) error {
	orSet := func(key string) string {
		if format == job.XML { // it has no such keys
			return ""
		}
		return ", or " + key + " in its [[output]]"
	}
	switch info, err := os.Stat(path); {
	case err != nil && output.Optional:
	case err != nil:
		return fmt.Errorf("the output %.200q is missing; have a step write it under that name%s", output.Name, orSet("set optional = true"))
	case info.IsDir():
		return fmt.Errorf("the output %.200q is a folder, and BOINC uploads only files; zip it", output.Name)
	case uint64(info.Size()) > output.Limit():
		return fmt.Errorf("the output %.200q is too large: it has %s (%d bytes), and its max_size is %s; write less%s",
			output.Name, size.Format(uint64(info.Size())), info.Size(), size.Format(output.Limit()), orSet("raise max_size"))
	}
	return nil
}

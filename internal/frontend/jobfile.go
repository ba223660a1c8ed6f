package frontend

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"allot/internal/boinc"
	"allot/internal/job"
	"allot/internal/textfile"
)

// JobChoice is the file that a folder's job is read from, when nobody has named one.
type JobChoice struct {
	File    string // empty if the folder has none
	Warning string // says why a job.toml was passed over

	hidesXML bool
}

// ChooseJobFile prefers job.toml to job.xml. But an app or docker_wrapper may have a job.toml of its own, which the
// stock wrapper would ignore. So if job.toml is not a job for Allot, job.xml is used.
func ChooseJobFile(dir string) JobChoice {
	toml, xml := filepath.Join(dir, "job.toml"), filepath.Join(dir, "job.xml")
	_, errTOML := os.Lstat(toml)
	_, errXML := os.Lstat(xml)
	switch {
	case errTOML != nil && errXML != nil:
		return JobChoice{}
	case errTOML != nil:
		return JobChoice{File: xml}
	case errXML != nil:
		return JobChoice{File: toml}
	}
	if why := whyForeign(boinc.Resolve(toml)); why != "" {
		return JobChoice{File: xml, Warning: fmt.Sprintf("%s is used, and not %s: %s", xml, toml, why)}
	}
	return JobChoice{File: toml, hidesXML: true}
}

// whyForeign leaves a file that it cannot open to the job's reader, which reports the cause.
func whyForeign(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // a pipe can be read only once
		return ""
	}
	data, err := textfile.ReadUpTo(path, textfile.MaxTyped)
	if err != nil && len(data) == 0 {
		return ""
	}
	return job.Foreign(data) // of a file that is too large for a job, the start is enough
}

// DefaultJobFile returns the job in the current folder, or "" if there is none.
func DefaultJobFile() string { return ChooseJobFile(".").File }

var errNoJob = errors.New("cannot find job.toml or job.xml in this folder")

// LoadJob reads the job that the options name, or else the folder's.
func LoadJob(o Options) (*job.Job, error) {
	switch {
	case o.Command != nil:
		return job.Command(o.Command), nil
	case o.JobText != "":
		return job.ParseTOML("the built-in job", []byte(o.JobText), o.Set)
	case o.JobFile != "":
		return job.Load(boinc.Resolve(o.JobFile), o.JobFile, o.Set)
	}
	choice := ChooseJobFile(".")
	if choice.File == "" {
		return nil, fmt.Errorf("%w; %s", errNoJob, cmp.Or(textfile.Misnamed("job.toml", "job.xml"), "name a job file, or try 'allot demo'"))
	}
	j, err := job.Load(boinc.Resolve(choice.File), choice.File, o.Set)
	switch {
	case err != nil && choice.hidesXML:
		return nil, fmt.Errorf("%w (job.xml is not used while job.toml is here)", err)
	case err != nil && choice.Warning != "":
		return nil, fmt.Errorf("%w (%s)", err, choice.Warning)
	case choice.Warning != "":
		j.Warnings = append([]string{choice.Warning}, j.Warnings...)
	}
	return j, err
}

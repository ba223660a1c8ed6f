package release

import (
	"fmt"
	"path/filepath"
	"slices"

	"allot/internal/image"
	"allot/internal/job"
	"allot/internal/shipment"
)

// checkIsolation says why a platform could not give the job its images or its sandbox, or returns nil.
func checkIsolation(p shipment.Platform, s *shipment.Shipment) error {
	j := s.Job
	if p.System == "windows" {
		return checkIsolationOnWindows(j)
	}
	for _, file := range s.Images() {
		if file.Source == "" {
			continue
		}
		info, err := image.Inspect(file.Source, p.Processor)
		switch {
		case err != nil && p != shipment.ThisPlatform() && !file.ForPlatform && !j.HasInput(file.Name):
			return fmt.Errorf("cannot use the image %s on %s: %w. That platform's own goes in %s, or under another name in [step.linux.%s]",
				file.Name, p.Name, err, filepath.Join(s.Folder, p.Name, file.Name), p.Processor)
		case err != nil:
			return fmt.Errorf("cannot use the image %s on %s: %w", file.Name, p.Name, err)
		}
		if err := j.CheckEntryPoint(file.Name, info.Config.Command(false)); err != nil {
			return err
		}
	}
	return nil
}

func checkIsolationOnWindows(j *job.Job) error {
	const orLeaveOut = "or release only for Linux, with --platform"
	if i := slices.IndexFunc(j.Unpacks, func(u job.Unpack) bool { return u.Image }); i >= 0 {
		return fmt.Errorf("%s:%d: Windows cannot run the image %s; move image to [step.linux] and give [step.windows] a command, %s",
			j.File, j.Unpacks[i].Line, shipment.ArchiveName(j, j.Unpacks[i]), orLeaveOut)
	}
	if j.Sandbox != nil && j.Sandbox.Required {
		return fmt.Errorf("%s:%d: Windows has no sandbox, so every task there would fail on required = true; remove that, %s", j.File, j.Sandbox.Line, orLeaveOut)
	}
	return nil
}

// isolationNotes names what a release for this platform cannot promise.
func isolationNotes(p shipment.Platform, s *shipment.Shipment) (notes []string) {
	if p.System == "windows" && s.Job.Sandbox != nil {
		notes = append(notes, fmt.Sprintf("Windows has no sandbox, so on %s the steps run without one", p.Name))
	}
	for _, file := range s.Images() {
		if file.Source == "" {
			notes = append(notes, fmt.Sprintf("there is no sample of the image %s beside the job, so it is not checked; each workunit's must hold an image for linux/%s", file.Name, p.Processor))
		}
	}
	return notes
}

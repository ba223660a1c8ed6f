package release

import (
	"fmt"
	"path/filepath"
	"slices"

	"allot/internal/job"
	"allot/internal/shipment"
)

// checkIsolation says why a platform could not give the job its images or its sandbox, or returns nil.
func checkIsolation(p shipment.Platform, s *shipment.Shipment) error {
	j := s.Job
	if p.System == "windows" {
		return checkIsolationOnWindows(j)
	}
	for _, im := range s.Images() {
		switch err := im.Unreadable; {
		case err != nil && p != shipment.ThisPlatform() && !im.ForPlatform && !j.HasInput(im.Name):
			return fmt.Errorf("cannot use the image %s on %s: %w. That platform's own goes in %s, or under another name in [step.linux.%s]",
				im.Name, p.Name, err, filepath.Join(s.Folder, p.Name, im.Name), p.Processor)
		case err != nil:
			return fmt.Errorf("cannot use the image %s on %s: %w", im.Name, p.Name, err)
		case im.NoEntryPoint != nil:
			return im.NoEntryPoint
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

// mostPasses allows for listing an image that is compressed as a whole, for reading it, and for going back once.
const mostPasses = 3

// isolationNotes names what a release for this platform cannot promise.
func isolationNotes(p shipment.Platform, s *shipment.Shipment) (notes []string) {
	if p.System == "windows" && s.Job.Sandbox != nil {
		notes = append(notes, fmt.Sprintf("Windows has no sandbox, so on %s the steps run without one", p.Name))
	}
	for _, im := range s.Images() {
		if im.Source == "" {
			notes = append(notes, fmt.Sprintf("there is no sample of the image %s beside the job, so it is not checked; each workunit's must hold an image for linux/%s", im.Name, p.Processor))
		}
		if im.NewerCPU != "" {
			notes = append(notes, fmt.Sprintf(`the image %s is only for %q, and goes to every host of %s, so its programs may crash on older processors; build it with "--platform linux/%s"`,
				im.Name, im.NewerCPU, p.Name, p.Processor))
		}
		if im.Passes > mostPasses {
			notes = append(notes, fmt.Sprintf(`the image %s is compressed as a whole, and a host must decompress it about %d times to read its %d layers in order; `+
				`compress the layers instead, as "skopeo copy docker-archive:saved.tar oci-archive:app.tar" does`, im.Name, im.Passes, im.Layers))
		}
	}
	return notes
}

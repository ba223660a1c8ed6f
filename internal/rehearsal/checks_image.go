package rehearsal

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"allot/internal/image"
	"allot/internal/job"
)

// lacksSoftwareInImage reports whether a program or a library that was not found had to come from an image.
func (r *record) lacksSoftwareInImage() bool {
	if r.outcome == failed && r.endedIn != noStep {
		return r.job.Steps[r.endedIn].Image != ""
	}
	return r.hasImages() && !slices.ContainsFunc(r.job.Steps, func(s job.Step) bool { return s.Image == "" })
}

// imageOf returns an empty configuration for a step with no image.
func (r *record) imageOf(step *job.Step) image.Config {
	for _, im := range r.Shipment.Images() {
		if im.Name == step.Image {
			return im.Config
		}
	}
	return image.Config{}
}

func checkImage(r *record) (f findings) {
	for _, im := range r.Shipment.Images() {
		if im.NoEntryPoint != nil {
			f.add(Fail, "%v", im.NoEntryPoint)
		}
	}
	if r.lacksSoftwareInImage() {
		f = append(f, r.softwareNotFoundInImage()...)
	}
	for _, name := range slices.Sorted(maps.Keys(r.files.inWorkingFolder)) {
		if folder := r.files.inWorkingFolder[name]; r.outcome == failed {
			f.add(Fail, "the task looked for %s in the slot, where it starts, and the image has that in %s; give the whole path%s", name, folder, orStartIn(folder))
		}
	}
	if len(f) > 0 {
		return f
	}
	for index, step := range r.job.Steps {
		switch seen := r.steps[index]; {
		case step.Image == "":
		case r.outcome == finished, seen.finished && !step.Daemon, r.outcome == cutShort && r.cutIn != noStep && (step.Daemon || r.cutIn == index):
			f.add(Pass, "%s ran in %s", r.job.StepLabel(index), step.Image)
		case r.outcome == failed:
			f.add(Unchecked, "the task failed before %s had finished in %s", r.job.StepLabel(index), step.Image)
		default:
			f.add(Unchecked, "%s did not get to run in %s: %s", r.job.StepLabel(index), step.Image, r.whyNotReached())
		}
	}
	return f
}

func orStartIn(folder string) string {
	return fmt.Sprintf(". With dir = %q the step starts there, but it must then be given each output as ${file:NAME}, or that stays in the image", folder)
}

// softwareNotFoundInImage tells what the image lacks from what it has in its working folder, where the step does not look.
func (r *record) softwareNotFoundInImage() (f findings) {
	var lacking []string
	for _, wanted := range r.softwareNotFound() {
		name := job.CleanName(wanted)
		folder, moduleFolder := r.files.workingFolderOf[name], r.files.workingFolderOf[name+".py"]
		switch {
		case r.files.inWorkingFolder[name] != "" && r.outcome == failed: // checkImage names it
		case moduleFolder != "":
			f.add(r.failureOrWarning(), "the task did not find %s, and the image has %s; add %s to PYTHONPATH in the step's env",
				wanted, path.Join(moduleFolder, name+".py"), moduleFolder)
		case folder != "" && !strings.Contains(wanted, "/"):
			f.add(r.failureOrWarning(), "the task did not find %s, and the image has %s; give the whole path, or add %s to PATH, PYTHONPATH or LD_LIBRARY_PATH in the image",
				wanted, path.Join(folder, name), folder)
		case folder != "":
			f.add(r.failureOrWarning(), "the task did not find %s, and the image has %s; give the whole path%s", wanted, path.Join(folder, name), orStartIn(folder))
		default:
			lacking = append(lacking, wanted)
		}
	}
	if len(lacking) > 0 {
		f.add(r.failureOrWarning(), "the task wanted %s, which is not in its image; add it there, since a step in an image gets nothing of the host's", firstFew(lacking))
	}
	return f
}

// outputsLeftInImage warns of each missing output that a step has written inside its image instead.
func (r *record) outputsLeftInImage() (f findings) {
	for _, name := range r.absentOutputs {
		if written := r.files.writtenInImage[name]; written != "" {
			f.add(Warning, "a step wrote %s inside its image, from where nothing is uploaded; give the step ${file:%s} to write to", written, name)
		}
	}
	return f
}

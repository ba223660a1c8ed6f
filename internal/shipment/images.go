package shipment

import (
	"slices"

	"allot/internal/image"
	"allot/internal/job"
)

// Image is one of a job's images, as far as it can be known without reading its layers.
type Image struct {
	File
	image.Info
	Unreadable   error // gives a cause and a remedy, and does not name the file
	NoEntryPoint error // a step needs one, and the image has none
}

// ReadImage inspects a job's image for a processor, named as in GOARCH. An input with no sample is left unread.
func ReadImage(j *job.Job, file File, processor string) Image {
	im := Image{File: file}
	if file.Source == "" {
		return im
	}
	if im.Info, im.Unreadable = image.Inspect(file.Source, processor); im.Unreadable == nil {
		im.NoEntryPoint = j.CheckEntryPoint(file.Name, im.Config.Command(false))
	}
	return im
}

// Images lists the job's images that ship, or that are inputs. It reads them only once, since that may take a pass through each file.
func (s *Shipment) Images() []Image {
	if s.images != nil {
		return s.images
	}
	for _, u := range s.Job.Unpacks {
		if file, found := s.Find(ArchiveName(s.Job, u)); found && u.Image {
			s.images = append(s.images, ReadImage(s.Job, file, s.Platform.Processor))
		}
	}
	return s.images
}

func (s *Shipment) isImage(name string) bool {
	return slices.ContainsFunc(s.Job.Steps, func(step job.Step) bool { return step.Image == name })
}

package shipment

import (
	"fmt"

	"allot/internal/conda"
	"allot/internal/size"
	"allot/internal/terms"
	"allot/internal/unpack"
	"allot/internal/workunit"
)

// unseenArchive is the room for an archive that cannot be measured: a large Python environment.
const unseenArchive = 10_000_000_000

// Measure adds up what the files take on a volunteer's disk. With guess, an archive that is not there counts as a large one.
func (s *Shipment) Measure(guess bool) (sizes workunit.Sizes, warnings []string, err error) {
	for _, file := range s.Incoming() {
		if sizes.Download += file.Size; file.Copy {
			sizes.Slot += file.Size
		}
	}
	for _, output := range s.Outputs {
		sizes.Outputs = min(sizes.Outputs+output.MaxSize, size.Max)
	}
	for _, u := range s.Job.Unpacks {
		name, unpacked := ArchiveName(s.Job, u), uint64(0)
		file, isShipped := s.Find(name)
		if !isShipped { // the project may send it by other means
			file, _ = describe(name, terms.Folders{Slot: s.Folder}.Absolute(name))
		}
		switch {
		case file.Source != "" && u.Image:
			if unpacked, err = unpack.MeasureImage(file.Source, s.Platform.Processor); err != nil {
				return sizes, nil, fmt.Errorf("cannot use the image %s: %w", file.Source, err)
			}
		case file.Source != "":
			if unpacked, err = unpack.Measure(file.Source); err != nil {
				return sizes, nil, fmt.Errorf("cannot measure %s: %w", file.Source, err)
			}
			if warning := conda.CheckArchive(u, name, file.Source); warning != "" {
				warnings = append(warnings, warning)
			}
		case guess && (!u.Optional || s.Job.HasInput(name)):
			unpacked = unseenArchive
			warnings = append(warnings, fmt.Sprintf("%s is not there to be measured, so %s is a guess; put it beside the job, or give --disk", name, size.Format(unpacked)))
		}
		if u.Cache {
			sizes.Cache += min(unpacked, size.Max)
		} else {
			sizes.Slot += min(unpacked, size.Max)
		}
	}
	return sizes, warnings, nil
}

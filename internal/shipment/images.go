package shipment

// Images lists the job's images that ship, or that are inputs.
func (s *Shipment) Images() (files []File) {
	for _, u := range s.Job.Unpacks {
		if file, found := s.Find(ArchiveName(s.Job, u)); found && u.Image {
			files = append(files, file)
		}
	}
	return files
}

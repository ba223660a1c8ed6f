package terms

import "slices"

// VolunteerFlags names, without their prefix, the flags on the task's command line that are not the project's.
type VolunteerFlags struct {
	Certain []string // they stand in this app's cmdline in app_config.xml
	Likely  []string // they stand in any cmdline there, or seem to have when the client last read the file
}

// IsCertain reports whether a flag is certainly the volunteer's.
func (v VolunteerFlags) IsCertain(name string) bool { return slices.Contains(v.Certain, name) }

// IsLikely reports whether a flag may be the volunteer's.
func (v VolunteerFlags) IsLikely(name string) bool {
	return v.IsCertain(name) || slices.Contains(v.Likely, name)
}

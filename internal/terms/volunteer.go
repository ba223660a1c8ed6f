package terms

import "slices"

// VolunteerFlags names, without their prefix, the flags on the task's command line that are not the project's.
type VolunteerFlags struct {
	Present []string // they stand in this app's cmdline in app_config.xml
	Earlier []string // they stand in any cmdline there, or seem to have when the client last read the file
}

// Sets reports whether a flag is certainly the volunteer's.
func (v VolunteerFlags) Sets(name string) bool { return slices.Contains(v.Present, name) }

// HasSet reports whether a flag may be the volunteer's.
func (v VolunteerFlags) HasSet(name string) bool {
	return v.Sets(name) || slices.Contains(v.Earlier, name)
}

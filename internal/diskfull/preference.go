package diskfull

import "strings"

// PreferenceWords begin the part of a helper's error that is meant for the volunteer, when there is
// room on the disk but not within BOINC's preferences.
const PreferenceWords = "BOINC's disk preference "

// PreferenceIn returns that part of a helper's error, or "" if the error has another cause.
func PreferenceIn(message string) string {
	if start := strings.LastIndex(message, PreferenceWords); start >= 0 {
		return message[start:]
	}
	return ""
}

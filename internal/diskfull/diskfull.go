// Package diskfull tells a full disk from other troubles.
package diskfull

import (
	"errors"
	"slices"
	"strings"
)

// Caused reports whether one of our own writes failed for want of room or quota.
func Caused(err error) bool {
	return slices.ContainsFunc(systemErrors, func(full error) bool { return errors.Is(err, full) })
}

// Mentioned reports whether another program's message speaks of a full disk. It knows the wording of Linux, of Windows
// and of Allot's helpers.
func Mentioned(message string) bool {
	message = strings.ToLower(message)
	return slices.ContainsFunc([]string{"no space left on device", "disk quota exceeded", "not enough space on the disk", "the disk is full"},
		func(words string) bool { return strings.Contains(message, words) })
}

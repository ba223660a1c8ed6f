package slotnames

import (
	"fmt"
	"strings"
)

// The project gets only 63 KiB of a task's log.
const mostQuoted = 40

// Quote lists names for the log, and counts those that do not fit.
func Quote(names []string) string {
	var quoted []string
	for _, name := range names[:min(len(names), mostQuoted)] {
		quoted = append(quoted, fmt.Sprintf("%.100q", name))
	}
	text := strings.Join(quoted, ", ")
	if more := len(names) - len(quoted); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

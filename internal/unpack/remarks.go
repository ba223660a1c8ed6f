package unpack

import (
	"fmt"
	"os"
	"slices"

	"allot/internal/slotnames"
)

// remarks gathers names for the log, so that each kind of remark takes one line however many names it has.
type remarks []remark

type remark struct {
	text  string
	names []string
}

func (r *remarks) add(text, name string) {
	i := slices.IndexFunc(*r, func(known remark) bool { return known.text == text })
	if i < 0 {
		i, *r = len(*r), append(*r, remark{text: text})
	}
	(*r)[i].names = append((*r)[i].names, name)
}

// print writes to the helper's standard error, which is the task's log.
func (r *remarks) print(subject string) {
	for _, remark := range *r {
		fmt.Fprintf(os.Stderr, "allot: %.200q %s: %s\n", subject, remark.text, slotnames.Quote(remark.names))
	}
}

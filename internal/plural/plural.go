// Package plural writes a count with its noun, so that no message says "1 workers".
package plural

import (
	"strconv"

	"github.com/dustin/go-humanize/english"
)

// Of returns "1 worker", "2 processes" or "0.5 CPUs". The noun is in the singular, and may follow an adjective.
func Of[N int | float64](n N, noun string) string {
	number := strconv.FormatFloat(float64(n), 'g', 10, 64)
	if number != "1" {
		noun = english.PluralWord(2, noun, "")
	}
	return number + " " + noun
}

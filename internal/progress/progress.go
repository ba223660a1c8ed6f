// Package progress reads how far a program has come, from a file or from its output.
package progress

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"allot/internal/lazy"
)

// Reading is one report of progress.
type Reading struct {
	Fraction float64
	Total    float64 // 0 unless the program counted its work as done/total
}

// C's %a writes hexadecimal, and Fortran writes a D for the exponent.
const number = `[-+]?(?:0x[\da-f]+\.?[\da-f]*p[-+]?\d+|(?:\d[\d_]*\.?\d*|\.\d+)(?:e[-+]?\d+|d[-+]\d+)?|nan\b|inf(?:inity)?\b)`

var report = lazy.Regexp(`(?i)^(` + number + `)[\t\p{Zs}]*(?:(%)|(/|(?:out )?of\b)[\t\p{Zs}]*(` + number + `)?)?(.*)`)

// Some locales write 1200/4800 as "1 200/4 800" or "1'200/4'800", which start as the fraction 1 does.
var grouped = lazy.Regexp(`^\d{1,3}( \d{3})+ *(/|(out )?of\b)|^[\d /]*\d[\x{A0}\x{2009}\x{202F}'’]\d{3}`)

// A NUL may end a report, as it ends a C string. One on each side of a character splits a number.
var spacedByNUL = lazy.Regexp(`\x00[\d.]\x00[\d.\r\n]|^[\d.]\x00[\d.]\x00`)

var errEmpty = errors.New("it is empty")

// parse reads the last line of text that starts with a number. A number by itself counts up to givenTotal, if there is one.
func parse(text string, givenTotal float64) (Reading, error) {
	if strings.Contains(text, "\x00") && spacedByNUL().MatchString(text) {
		return Reading{}, errors.New("it has NUL bytes within a number, as UTF-16 does, and must be ASCII or UTF-8")
	}
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' || r == 0 })
	for _, line := range slices.Backward(lines) {
		line = strings.TrimSpace(line)
		match := report().FindStringSubmatch(line)
		if match == nil {
			continue
		}
		done, percent, slash, total, rest := match[1], match[2], match[3], match[4], match[5]
		switch {
		case len(rest) > 1 && rest[0] == ',' && rest[1] >= '0' && rest[1] <= '9' && percent == "" && mayGoOn(done, total):
			return Reading{}, fmt.Errorf("%.40q has a comma in its number", line)
		case rest != "" && grouped().MatchString(line):
			return Reading{}, fmt.Errorf("%.40q groups the digits of its number", line)
		case slash == "/" && total == "":
			return Reading{}, fmt.Errorf("%.40q has no total", line)
		case total != "":
			return ratio(done, total)
		case percent != "":
			return uncounted(ratio(done, "100"))
		case givenTotal > 0:
			reading, _, err := countUpTo(done, givenTotal)
			return reading, err
		}
		return uncounted(ratio(done, "1"))
	}
	if strings.TrimSpace(text) == "" {
		return Reading{}, errEmpty
	}
	return Reading{}, fmt.Errorf("%.40q is not a number", strings.TrimSpace(text))
}

// A comma and a digit may continue these: "0,25" and "1.200,5" have a decimal comma, and "5,000" groups thousands.
var beforeInnerComma = lazy.Regexp(`^[-+]?(\d+|[1-9]\d{0,2}\.\d{3})$`)

// mayGoOn reports whether a comma after a report could be part of its last number. If not, it begins
// the next column, as in "0.25,1200".
func mayGoOn(done, total string) bool {
	if len(total) > len("999") && !strings.Contains(total, ".") {
		return false // too long for a group of thousands, and a total has no decimals
	}
	return beforeInnerComma().MatchString(cmp.Or(total, done))
}

// Rounding, or a last batch of work, can take a report this far out of its range. One that is further
// out is on another scale, such as a percentage with no sign.
const overshoot = 0.01

var toGo = strings.NewReplacer("_", "", "d+", "e+", "d-", "e-", "D+", "e+", "D-", "e-")

func ratio(doneText, totalText string) (Reading, error) {
	done, doneErr := strconv.ParseFloat(toGo.Replace(doneText), 64)
	total, totalErr := strconv.ParseFloat(toGo.Replace(totalText), 64)
	inRange := done/total > -overshoot && done/total < 1+overshoot && total > 0 && !math.IsInf(total, 0) // false for NaN
	if doneErr != nil || totalErr != nil || !inRange {
		return Reading{}, fmt.Errorf("%.20s is not between 0 and %.20s", doneText, totalText)
	}
	return Reading{Fraction: max(0, min(done/total, 1)), Total: total}, nil
}

// countUpTo treats a count above the job's total as the end. The total may be an estimate, and the work is done all
// the same.
func countUpTo(doneText string, total float64) (_ Reading, passed bool, err error) {
	if done, err := strconv.ParseFloat(toGo.Replace(doneText), 64); err == nil && done > total && !math.IsInf(done, 0) {
		return Reading{Fraction: 1, Total: total}, done/total > 1+overshoot, nil
	}
	reading, err := ratio(doneText, strconv.FormatFloat(total, 'f', -1, 64))
	return reading, false, err
}

func uncounted(r Reading, err error) (Reading, error) { return Reading{Fraction: r.Fraction}, err }

package progress

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"allot/internal/lazy"
)

// Pattern finds reports in what one run of a program prints.
type Pattern struct {
	expression           *regexp.Regexp
	total                float64
	matched, passedTotal bool
}

// NewPattern takes an expression with the groups "done" and "total". With no such group, done counts up to total.
func NewPattern(expression *regexp.Regexp, total float64) *Pattern {
	return &Pattern{expression: expression, total: total}
}

// Search takes the end of each of a program's streams, and returns the highest of their last reports.
func (p *Pattern) Search(streams []string, ended bool) (reading Reading, ok bool) {
	for _, text := range streams {
		if ended {
			text += "\n" // no more digits can follow
		}
		if found, matched := p.match(text); matched && found.Fraction >= reading.Fraction {
			reading, ok, p.matched = found, true, true
		}
	}
	return reading, ok
}

// HasMatched reports whether any search has found a report.
func (p *Pattern) HasMatched() bool { return p.matched }

// PassedTotal reports whether a search has found a count well above the total that the job gives.
func (p *Pattern) PassedTotal() bool { return p.passedTotal }

// Reports counts the matches in a text, up to a limit.
func (p *Pattern) Reports(text string, most int) (count int) {
	for line := range linesWithDigits(text) {
		if count < most && p.expression.MatchString(line) {
			count++
		}
	}
	return count
}

var terminalEscape = lazy.Regexp(`\x1b\[[0-9;?]*[A-Za-z]`)

// WhyNoMatch returns the likely cause that these streams gave no report, with a remedy. It returns "" if they hold no number.
func (p *Pattern) WhyNoMatch(streams []string) string {
	text := strings.Join(streams, "\n") + "\n"
	anyCase, err := regexp.Compile("(?i)" + p.expression.String())
	if err != nil { // it has become too large
		anyCase = p.expression
	}
	last := ""
	for line := range linesWithDigits(text) {
		if match := p.expression.FindStringSubmatchIndex(line); match != nil {
			if _, err := p.read(line, match); err != nil {
				return fmt.Sprintf("it finds %.80q, but %v; its groups done and total must be a count and its end", line[match[0]:match[1]], err)
			}
			return fmt.Sprintf("the line %.80q has no end yet, so more digits may follow; print a line break after it", line)
		} else if p.expression.MatchString(terminalEscape().ReplaceAllString(line, "")) {
			return fmt.Sprintf("the line %.80q has colour codes; turn them off, or allow for them in the pattern", line)
		} else if p.expression.MatchString(strings.ReplaceAll(line, "\x00", "")) {
			return "the text is in UTF-16, as Windows PowerShell writes it after a >; make the program write UTF-8"
		} else if anyCase.MatchString(line) {
			return fmt.Sprintf("the line %.80q differs in upper and lower case; correct the pattern, or begin it with (?i)", line)
		}
		last = cmp.Or(last, line)
	}
	switch {
	case p.expression.MatchString(text):
		return "it must match a number within one line; correct the pattern"
	case last != "":
		return fmt.Sprintf("the program's last line with a number is %.80q; compare the pattern with what it prints", last)
	}
	return ""
}

// linesWithDigits yields the lines that can hold a report, from the last, and whether each has its line
// break. Skipping the others is far cheaper than matching them.
func linesWithDigits(text string) iter.Seq2[string, bool] {
	return func(yield func(line string, whole bool) bool) {
		for rest := text; ; {
			digit := strings.LastIndexAny(rest, "0123456789")
			if digit < 0 {
				return
			}
			start, end := strings.LastIndexAny(rest[:digit], "\r\n")+1, len(rest)
			if length := strings.IndexAny(rest[digit:], "\r\n"); length >= 0 {
				end = digit + length
			}
			if !yield(rest[start:end], end < len(text)) {
				return
			}
			rest = rest[:start]
		}
	}
}

// match finds the last report in a program's output. Commas in its numbers group thousands.
func (p *Pattern) match(output string) (Reading, bool) {
	for line, whole := range linesWithDigits(output) {
		for _, match := range slices.Backward(p.expression.FindAllStringSubmatchIndex(line, -1)) {
			if !whole && match[1] == len(line) {
				continue // more digits may follow
			}
			if reading, err := p.read(line, match); err == nil {
				return reading, true
			}
		}
	}
	return Reading{}, false
}

func (p *Pattern) read(line string, match []int) (Reading, error) {
	group := func(name string) string {
		return ungroup(string(p.expression.ExpandString(nil, "${"+name+"}", line, match)))
	}
	if p.total == 0 {
		return ratio(group("done"), group("total"))
	}
	reading, passed, err := countUpTo(group("done"), p.total)
	p.passedTotal = p.passedTotal || passed
	return reading, err
}

// ungroup leaves a decimal comma, so that "2,5" is no number rather than 25.
func ungroup(number string) string {
	number = strings.Trim(number, ",")
	if whole, _, _ := strings.Cut(number, "."); len(whole)-strings.LastIndex(whole, ",") != len(",000") {
		return number
	}
	return strings.ReplaceAll(number, ",", "")
}

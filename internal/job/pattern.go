package job

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"time"

	"github.com/dlclark/regexp2"

	"allot/internal/lazy"
	"allot/internal/stockxml"
	"allot/internal/tomlfile"
)

// CompilePattern returns the test for one of a Zip's patterns. They are ECMAScript regular
// expressions, as in the stock wrapper, whose lookahead and back references Go's regexp lacks.
// The test fails with an error for a pattern that backtracks without end.
func CompilePattern(pattern string) (matches func(name string) (bool, error), err error) {
	if len(pattern) > maxPatternBytes {
		return nil, fmt.Errorf("a pattern has %d bytes, and the limit is %d; split it into several", len(pattern), maxPatternBytes)
	}
	// RE2 adds the classes such as [[:digit:]], which C++ has too.
	re, err := regexp2.Compile(pattern, regexp2.ECMAScript|regexp2.RE2)
	if err != nil {
		return nil, fmt.Errorf(`%s is not a regular expression (%.80q); write .* for any text and \. for a dot`,
			stockxml.Quote(pattern), err.Error())
	}
	return func(name string) (bool, error) { return matchWithin(re, name, mostMatchTime) }, nil
}

const mostMatchTime = 5 * time.Second

// matchWithin gives up only once a single try has used this much CPU time. The library's own limit is by
// the wall clock, which also runs while the task is suspended, throttled or waiting for a CPU.
func matchWithin(re *regexp2.Regexp, name string, limit time.Duration) (bool, error) {
	for re.MatchTimeout = limit + limit/4; ; re.MatchTimeout *= 2 {
		before := cpuTime()
		matches, err := re.MatchString(name)
		if err == nil {
			return matches, nil
		} else if cpuTime()-before >= limit {
			return false, fmt.Errorf("the pattern %s takes over %v of CPU time on the name %.200q; write it without nested repetitions",
				stockxml.Quote(re.String()), limit, name)
		}
	}
}

// MatchingNames returns the names that any of a Zip's patterns matches, in their order.
func MatchingNames(patterns, names []string) (matching []string, err error) {
	matched := make([]bool, len(names))
	for _, pattern := range patterns {
		matches, err := CompilePattern(pattern)
		for i := 0; i < len(names) && err == nil; i++ {
			if !matched[i] {
				matched[i], err = matches(names[i])
			}
		}
		if err != nil {
			return nil, err
		}
	}
	for i, name := range names {
		if matched[i] {
			matching = append(matching, name)
		}
	}
	return matching, nil
}

// patternBudget keeps a job's progress patterns quick to parse. One that many steps share counts once.
type patternBudget struct {
	seen, hasTotal      map[string]bool
	bytes, foldedRanges int
}

var (
	ignoresCase = lazy.Regexp(`\(\?[msU]*i`)
	// To fold a range's case, the parser visits each of its characters.
	rangeBeyondASCII = lazy.Regexp(`-(\\x\{|[^\x00-\x7f])`)
)

func (b *patternBudget) admit(pattern string, v tomlfile.Value) bool {
	b.seen[pattern], b.bytes = true, b.bytes+len(pattern)
	if ignoresCase().MatchString(pattern) {
		b.foldedRanges += len(rangeBeyondASCII().FindAllStringIndex(pattern, -1))
	}
	switch {
	case b.bytes > maxAllPatternBytes:
		v.Fail("the job's different progress patterns have over %d bytes, which is the limit; shorten them, or use one for many steps", maxAllPatternBytes)
	case b.foldedRanges > maxFoldedRanges:
		v.Fail(`the job's patterns with (?i) have %d ranges beyond ASCII, and the limit is %d; write \pL for any letter`, b.foldedRanges, maxFoldedRanges)
	default:
		return true
	}
	return false
}

// progressPattern only parses: compiling writes out each repetition, which can take megabytes a step.
func (r *reader) progressPattern(v tomlfile.Value) string {
	pattern := v.Text()
	if len(pattern) > maxPatternBytes {
		v.Fail("%s has %d bytes, and the limit is %d; shorten it", v.Key, len(pattern), maxPatternBytes)
		return ""
	}
	if r.patterns.seen[pattern] || !r.patterns.admit(pattern, v) {
		return pattern
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		v.Fail("%s: %.200v; write it in RE2 syntax, in single quotes", v.Key, err)
		return ""
	}
	if !slices.Contains(parsed.CapNames(), "done") {
		v.Fail(`%s has no group named done; write it like 'step (?P<done>\d+) of (?P<total>\d+)'`, v.Key)
	}
	if hasLineBreak(parsed) {
		v.Warn(`%s is tried on one line at a time, so its \n matches nothing; match only the line with the number`, v.Key)
	}
	r.patterns.hasTotal[pattern] = slices.Contains(parsed.CapNames(), "total")
	return pattern
}

func hasLineBreak(expression *syntax.Regexp) bool {
	return expression.Op == syntax.OpLiteral && slices.Contains(expression.Rune, '\n') || slices.ContainsFunc(expression.Sub, hasLineBreak)
}

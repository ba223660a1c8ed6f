package appconfig

import (
	"strings"

	"allot/internal/lazy"
)

// A quote counts only at the start of a word, nothing escapes it, and an open one runs to the end.
var cmdlineWord = lazy.Regexp(`"[^"]*"?|'[^']*'?|[^ \t\n\v\f\r]+`)

// Cmdline is the <cmdline> of one <app_version>.
type Cmdline struct {
	App, PlanClass string
	Words          []string
}

// Cmdlines returns those that the file has, even if the client would now refuse the file.
func (c *Config) Cmdlines() (all []Cmdline) {
	for _, b := range c.versions {
		if words := SplitCmdline(b.text("cmdline")); len(words) > 0 {
			all = append(all, Cmdline{b.text("app_name"), b.text("plan_class"), words})
		}
	}
	return all
}

// SplitCmdline returns the arguments that a Linux client makes of a command line.
func SplitCmdline(line string) []string {
	words := cmdlineWord().FindAllString(line, -1)
	for i, word := range words {
		if quote := word[:1]; quote == `"` || quote == "'" {
			words[i] = strings.TrimSuffix(word[1:], quote)
		}
	}
	return words
}

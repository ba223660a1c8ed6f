package rehearsal

import (
	"strings"

	"allot/internal/lazy"
)

// notFound is something that an error message says is not there.
type notFound struct {
	name       string
	isSoftware bool // a program, a library or a Python module
}

var (
	// The words of Python, Allot, a shell, the loader and env. Python opens no file to learn that a module is missing.
	softwareNotFound = lazy.Regexp(`No module named '?(\w+)|cannot find the program ([^\s:]+)|(?:\d|sh|exec): ([^\s:]+): (?:command )?not found|` +
		`([^\s:]+): cannot open shared object|env: ['‘]?([^\s:'’]+)['’]?: No such file`)
	fileNotFound = lazy.Regexp(`No such file or directory: '([^']+)'|([^\s:'"‘’]+)['"’]?: No such file`)
)

func notFoundIn(lines []string) (found []notFound) {
	for _, line := range lines {
		if groups := softwareNotFound().FindStringSubmatch(line); groups != nil {
			found = append(found, notFound{strings.Join(groups[1:], ""), true})
		} else if groups := fileNotFound().FindStringSubmatch(line); groups != nil {
			found = append(found, notFound{strings.Join(groups[1:], ""), false})
		}
	}
	return found
}

package doctor

import (
	"fmt"
	"strings"

	"allot/internal/settings"
)

// checkSettings says nothing of a client with no allot.toml, which most have.
func (r *Report) checkSettings(boincDir string) {
	s, err := settings.Load(boincDir)
	report := func(status string, err error, effect string) {
		cause, remedy, _ := strings.Cut(err.Error(), "; ")
		r.add(settings.FileName, status, remedy, "%s%s", cause, effect)
	}
	if err != nil {
		report(Problem, err, " (tasks wait until this is corrected)")
	} else if s.Found {
		limit, sandbox := "no temperature limit", "no sandbox unless a job or a flag asks for it"
		if s.MaxTemperature > 0 {
			limit = fmt.Sprintf("a temperature limit of %g C", s.MaxTemperature)
		}
		if s.Sandbox {
			sandbox = "the sandbox for every task"
		}
		r.add(settings.FileName, OK, "", "%s sets %s, and %s", settings.Path(boincDir), limit, sandbox)
	}
	if s.Ignored != nil {
		report(Note, s.Ignored, "")
	}
}

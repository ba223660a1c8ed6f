package job

import "allot/internal/tomlfile"

// readProgress reads how the step's progress is seen.
func (r *reader) readProgress(s *Step, t tomlfile.Table) {
	assign(&s.ProgressFile, t.Get("progress_file"), r.path(stepScope))
	assign(&s.ProgressPattern, t.Get("progress_pattern"), r.progressPattern)
	assign(&s.ProgressTotal, t.Get("progress_total"), r.progressTotal)
	assign(&s.ProgressLog, t.Get("progress_log"), r.progressLog)
	assign(&s.LineBuffered, t.Get("line_buffered"), r.flag)
}

func (r *reader) progressTotal(v tomlfile.Value) float64 {
	total := r.number(v)
	if total == 0 {
		v.Fail("progress_total is 0; give the count at which the program ends, such as 50000")
	}
	return total
}

func (r *reader) progressLog(v tomlfile.Value) Text {
	name := r.path(stepScope)(v)
	if hasWildcard(name) {
		v.Fail("progress_log is one file, and cannot hold a *; give the name under which the program writes it")
	}
	return name
}

func (r *reader) checkProgress(s *Step, tables layers) {
	if s.IsQueue() {
		const why = "has no meaning in a queue, whose progress is its finished units; remove it"
		if tables.refuse(why, "progress_total", "progress_log"); s.LineBuffered {
			tables.refuse(why, "line_buffered")
		}
		for _, key := range []string{"progress_file", "progress_pattern"} {
			if v := tables.get(key); v.Exists() {
				v.Warn("%s is not read in a queue, whose progress is its finished units", key)
			}
		}
	}
	if s.ProgressFile != "" {
		tables.refuse("and progress_file are two sources of progress; keep one", "progress_pattern", "progress_log")
	}
	if s.LineBuffered && s.ProgressLog != "" && s.ProgressLog != s.Streams.Stdout {
		tables.get("line_buffered").Warn("line_buffered reaches only standard output, and not the progress_log; if that comes late, make the program flush it")
	}
	switch hasTotal := r.patterns.hasTotal[s.ProgressPattern]; {
	case s.ProgressPattern == "":
		tables.refuse(`needs a pattern to search for; add a line such as progress_pattern = 'step (?P<done>\d+)'`, "progress_log")
		if s.ProgressFile == "" {
			tables.refuse("needs a count to go with; add a progress_pattern or a progress_file", "progress_total")
		}
	case hasTotal:
		tables.refuse("and the group named total in progress_pattern are two totals; keep one", "progress_total")
	case s.ProgressTotal == 0:
		tables.refuse(`has no group named total; write it like 'step (?P<done>\d+) of (?P<total>\d+)', or add progress_total`, "progress_pattern")
	}
}

package rehearsal

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"allot/internal/console"
	"allot/internal/plural"
)

type namedCheck struct {
	name  string
	judge func(*record) findings
}

// checksFor lists the checks that apply to a job, in the order of the result.
func checksFor(o Options) []namedCheck {
	checks := []namedCheck{{"run", checkRun}, {"files", checkFiles}, {"host", checkHost}}
	if o.isSandboxed() {
		checks = append(checks, namedCheck{"sandbox", checkSandbox})
	}
	if o.hasImages() {
		checks = append(checks, namedCheck{"image", checkImage})
	}
	return append(checks, []namedCheck{
		{"progress", checkProgress}, {"suspend", checkSuspend}, {"checkpoint", checkCheckpoint}, {"quit", checkQuit}, {"restart", checkRestart},
		{"threads", checkThreads}, {"memory", checkMemory}, {"disk", checkDisk}, {"processes", checkProcesses}, {"outputs", checkOutputs},
	}...)
}

// findings are the parts of one check's answer. The most severe gives the status.
type findings []finding

type finding struct {
	status Status
	text   string
}

func (f *findings) add(status Status, format string, args ...any) {
	if next := (finding{status, fmt.Sprintf(format, args...)}); !slices.Contains(*f, next) {
		*f = append(*f, next)
	}
}

// orElse gives a check that has found nothing its answer.
func (f findings) orElse(status Status, format string, args ...any) findings {
	if len(f) == 0 {
		f.add(status, format, args...)
	}
	return f
}

func oneFinding(status Status, format string, args ...any) findings {
	return findings{}.orElse(status, format, args...)
}

func (r *Result) add(name string, f findings) {
	slices.SortStableFunc(f, func(a, b finding) int { return slices.Index(bySeverity, b.status) - slices.Index(bySeverity, a.status) })
	var texts []string
	for _, one := range f {
		texts = append(texts, one.text)
	}
	status := f[0].status
	r.Checks, r.OK = append(r.Checks, Check{Name: name, OK: status != Fail, Status: status, Detail: strings.Join(texts, "\n")}), r.OK && status != Fail
	if slices.ContainsFunc(f, func(one finding) bool { return one.status == Unchecked }) {
		r.Unchecked = append(r.Unchecked, name)
	}
}

func judge(r *record) Result {
	result := Result{Version: 1, OK: true, Finished: r.outcome == finished, Unchecked: []string{}, LastLines: r.errors}
	for _, check := range checksFor(r.Options) {
		result.add(check.name, check.judge(r))
	}
	return result
}

func notStarted(o Options, faults findings) Result {
	result := Result{Version: 1}
	for _, check := range checksFor(o) {
		if check.name == "files" {
			result.add(check.name, faults)
		} else {
			result.add(check.name, oneFinding(Unchecked, "the task was not started"))
		}
	}
	return result
}

func checkRun(r *record) (f findings) {
	switch r.outcome {
	case failed:
		f.add(Fail, "the task failed: %s", r.failure)
	case finished:
		f.add(Pass, "the task finished after %s and %s of run time", plural.Of(len(r.runs), "start"), seconds(r.ran()))
	case cutShort:
		if r.cutIn == noStep {
			return oneFinding(Fail, "the task spent %v on unpacking or zipping; see whether a setup command hangs, or give --time-limit 0", longestOutsideSteps)
		}
		f.add(Unchecked, "the task was cut short after %s, at %s of %s, and no check covers the rest; give --time-limit 0, or rehearse a shorter task",
			seconds(r.ran()), percent(r.steps[r.cutIn].fraction()), r.job.StepLabel(r.cutIn))
	}
	r.checkCards(&f)
	return f
}

// whyNotReached ends the sentence of a check that the task gave no occasion for.
func (r *record) whyNotReached() string {
	switch r.outcome {
	case failed:
		return "the task failed first"
	case cutShort:
		return "the time limit came first; give a longer --time-limit"
	}
	return "no step ran for long enough; make the task take 10 s or more, as with --set"
}

func seconds(d time.Duration) string { return console.Duration(d.Seconds()) }

func percent(fraction float64) string {
	if fraction < 0.1 {
		return fmt.Sprintf("%.2g%%", 100*fraction)
	}
	return fmt.Sprintf("%.0f%%", 100*fraction)
}

// firstFew lists the first few of many names, in order.
func firstFew(names []string) string {
	const most = 6
	if slices.Sort(names); len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

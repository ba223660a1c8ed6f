package status

import (
	"testing"

	"allot/internal/job"
	"allot/internal/state"
)

var wideLastStep = state.Width{Step: 2, Planned: 1, Busy: 3.9, Seconds: 30, WideSeconds: 20}

func TestAWideStepIsToldItsKeyBeforeALargerGrant(t *testing.T) {
	capped, onAFullHost := held(4, used(100, 100, 75)), held(1, used(100, 100, 0))
	for want, s := range map[string]Snapshot{
		`held back 75% of the time by its grant of 1 CPU, with 4 threads busy where the plan has 1; ` +
			`set limit_cpu_count = "all" in step 3, or raise avg_ncpus to 4`: capped,
		`held back, with 4 threads busy where the plan has 1; set limit_cpu_count = "all" in step 3`: onAFullHost,
	} {
		if s.State.Step.Width = wideLastStep; s.HeldBack() != want {
			t.Errorf("got %q, want %q", s.HeldBack(), want)
		}
	}
}

func TestTheRemedyForWidthIsOneThatTheUserCanType(t *testing.T) {
	for _, c := range []struct {
		format           job.Format
		program, limited bool
		prefix, want     string
	}{
		{job.XML, false, false, "--allot-", "add --allot-limit-cpu-count"},
		{job.TOML, true, false, "--", "add --limit-cpu-count"},
		{job.TOML, false, true, "--", "step 3 has a fixed number of threads: pass it ${threads}"},
		{job.XML, false, true, "--allot-", "step 3 has a fixed number of threads: pass it $NTHREADS"},
		{job.TOML, true, true, "--", "the program has a fixed number of threads: have it read ALLOT_THREADS"},
	} {
		s := midway()
		s.Job.Format, s.Terms.OneProgram, s.Terms.Wording.FlagPrefix = c.format, c.program, c.prefix
		s.State.WidestStep = wideLastStep
		if s.State.WidestStep.CountLimited = c.limited; s.Remedy() != c.want {
			t.Errorf("got %q, want %q", s.Remedy(), c.want)
		}
	}
}

func TestABriefStepOfALongTaskIsNotReportedAsWide(t *testing.T) {
	s := midway()
	s.State.WidestStep = wideLastStep
	early := s.Report().TooWide
	if s.State.Wall = 3600; early == nil || s.Report().TooWide != nil {
		t.Errorf("at first %+v, and after an hour %+v", early, s.Report().TooWide)
	}
}

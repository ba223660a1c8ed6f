package campaign

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
)

const (
	sameOutputs = "the same outputs"
	rounding    = 0.001 // of credit
)

// judge compares a task's result with that of an unbroken run. It names the outcome, or says what is wrong.
func judge(got, unbroken result) (outcome string, err error) {
	paid := testkit.Sum(got.trickles, "credit")
	switch {
	case len(got.left) > 0:
		return "", fmt.Errorf("these survive the task: %q", got.left)
	case !got.finished:
		return "", fmt.Errorf("the task has neither succeeded nor failed: %s", got.message)
	case len(slices.Compact(slices.Sorted(slices.Values(got.trickles)))) != len(got.trickles):
		return "", fmt.Errorf("a trickle came twice: %q", got.trickles)
	case max(paid, got.credit) > unbroken.credit+rounding:
		return "", fmt.Errorf("the credit is %g and the trickles pay %g, for work that is worth %g", got.credit, paid, unbroken.credit)
	case got.status != 0:
		return explain(got)
	case !maps.Equal(got.outputs, unbroken.outputs):
		return "", fmt.Errorf("the outputs are %q, and those of an unbroken run %q", got.outputs, unbroken.outputs)
	case got.credit < unbroken.credit-rounding || math.Abs(paid-testkit.Sum(unbroken.trickles, "credit")) > rounding:
		return "", fmt.Errorf("the credit is %g of %g, and the trickles pay %g", got.credit, unbroken.credit, paid)
	}
	return sameOutputs, nil
}

// explain accepts a failure only if its message names the effect of a fault that struck.
func explain(got result) (outcome string, err error) {
	struck := func(kinds ...kind) bool {
		return slices.ContainsFunc(got.struck, func(k kind) bool { return slices.Contains(kinds, k) })
	}
	says := func(words string) bool { return strings.Contains(got.message, words) }
	mayTear := struck(damagedCheckpoint, killOuter, killInner, killBoth) || struck(shutDown) && !got.savesOnSIGTERM
	switch {
	case struck(damagedArchive) && says("cannot unpack "+archiveName):
		return "a failure that names the damaged archive", nil
	case struck(damagedImage) && says("cannot unpack "+imageName):
		return "a failure that names the damaged image", nil
	case struck(killProgram) && !got.mayRetry && says("killed by SIGKILL"):
		return "a failure that names the killed program", nil
	case mayTear && got.noWholeCheckpoint && says(`failed at once on "state_`):
		return "a failure that names the torn checkpoint", nil
	}
	return "", errors.New("no fault that struck explains this failure: " + got.message)
}

func TestTheJudgeRefusesWhatIsWrong(t *testing.T) {
	sound := func() result {
		return result{
			finished: true, outputs: map[string]string{"out": "1\n"}, credit: 10,
			trickles: []string{"<credit>4</credit>", "<credit>6</credit>"},
		}
	}
	fails := func(message string, struck ...kind) func(*result) {
		return func(r *result) { r.status, r.message, r.struck = 195, message, struck }
	}
	torn := func(message string) func(*result) {
		return func(r *result) { fails(message, killInner)(r); r.noWholeCheckpoint = true }
	}
	for name, c := range map[string]struct {
		change func(*result)
		want   string // in the outcome or the error
		wrong  bool
	}{
		"nothing":             {func(*result) {}, sameOutputs, false},
		"a wrong output":      {func(r *result) { r.outputs["out"] = "2\n" }, "the outputs are", true},
		"a lost output":       {func(r *result) { clear(r.outputs) }, "the outputs are", true},
		"a survivor":          {func(r *result) { r.left = []string{"app"} }, "survive", true},
		"no end":              {func(r *result) { r.finished = false }, "neither", true},
		"a repeated trickle":  {func(r *result) { r.trickles[1] = r.trickles[0] }, "twice", true},
		"credit paid again":   {func(r *result) { r.trickles[1] = "<credit>10</credit>" }, "pay 14", true},
		"a doubled estimate":  {func(r *result) { r.credit = 20 }, "credit is 20", true},
		"a lost trickle":      {func(r *result) { r.trickles = r.trickles[:1] }, "pay 4", true},
		"a named cause":       {fails("step 1 was killed by SIGKILL", killProgram), "names the killed program", false},
		"another cause":       {fails("step 1 was killed by SIGKILL", quit), "no fault that struck", true},
		"no cause":            {fails("step 1 failed", killProgram), "no fault that struck", true},
		"a whole checkpoint":  {fails(`it failed at once on "state_a.cpt"`, killInner), "no fault that struck", true},
		"a torn checkpoint":   {torn(`it failed at once on "state_a.cpt"`), "names the torn checkpoint", false},
		"another error there": {torn("cannot write state_a.cpt"), "no fault that struck", true},
	} {
		got := sound()
		c.change(&got)
		if outcome, err := judge(got, sound()); (err != nil) != c.wrong || !strings.Contains(fmt.Sprint(outcome, err), c.want) {
			t.Errorf("%s: the judge says %q, %v; want %q", name, outcome, err, c.want)
		}
	}
}

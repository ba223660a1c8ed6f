package slot

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"allot/internal/report"
	"allot/internal/state"
	"allot/internal/taskfiles"
)

// failedUnits are the units that have failed for good.
type failedUnits struct {
	earlier state.Failed // in the finished steps
	ofStep  state.Failed
}

// StepFinished moves on to the next step.
func (s *Slot) StepFinished() {
	s.failed = failedUnits{earlier: s.failed.earlier.Plus(s.failed.ofStep)}
}

// Fail records that a unit has failed for good, and returns how many of the step's have.
func (u *Units) Fail(unit int, cause string) (failed int, err error) {
	err = u.record(func() error { return u.Units.Fail(unit, cause) })
	u.noteFailures()
	return len(u.Failures()), err
}

func (u *Units) noteFailures() {
	failures := u.Failures()
	now := state.Failed{Count: len(failures)}
	for _, failure := range failures[:min(len(failures), report.MostFailedUnits)] {
		const longest = 120
		input := u.Input(failure.Unit)
		now.First = append(now.First, report.FailedUnit{StepNumber: u.step + 1, Unit: failure.Unit, Input: input[max(0, len(input)-longest):]})
	}
	u.slot.failed.ofStep = now
}

// RetryFailed lets the next run try the failed units again. It is for a step that has failed, whose
// cause the user may now remove. This run's report still lists them.
func (u *Units) RetryFailed() {
	for _, failure := range slices.Backward(slices.Clone(u.Failures())) {
		_ = u.record(func() error { return u.Units.Set(failure.Unit, false) }) // if this fails, the unit stays failed
	}
}

// ListFailed puts this step's failed units into the file for people, after those of the earlier steps.
func (u *Units) ListFailed() error {
	var text []byte
	for _, failure := range slices.SortedFunc(slices.Values(u.Failures()), func(a, b state.UnitFailure) int { return cmp.Compare(a.Unit, b.Unit) }) {
		text = fmt.Appendf(text, "%d\t%d\t%s\t%s\n", u.step+1, failure.Unit, asField(u.Input(failure.Unit)), asField(failure.Cause))
	}
	failed := &u.slot.failed
	failed.ofStep.Bytes, u.slot.saver.unitsUnsynced = int64(len(text)), true
	if failed.earlier.Count == 0 && len(text) == 0 {
		_ = taskfiles.Remove(state.FailedFile)
		return nil
	}
	file, err := taskfiles.OpenFile(state.FailedFile, os.O_WRONLY|os.O_CREATE, 0o666)
	if err == nil {
		err = errors.Join(replaceEnd(file, failed.earlier.Bytes, text), file.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot list the failed units: %w", err)
	}
	return nil
}

// replaceEnd keeps at most the first bytes of a file, and adds text.
func replaceEnd(file *os.File, keep int64, text []byte) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	keep = max(0, min(keep, info.Size())) // a step may have deleted the file
	if _, err := file.WriteAt(text, keep); err != nil {
		return err
	}
	return file.Truncate(keep + int64(len(text)))
}

// asField quotes a text that would break its line or column, or steer a terminal.
func asField(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) || !utf8.ValidString(text) || strings.HasPrefix(text, `"`) {
		return strconv.Quote(text)
	}
	return text
}

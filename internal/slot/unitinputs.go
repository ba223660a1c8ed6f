package slot

import (
	"fmt"

	"allot/internal/boinc"
	"allot/internal/ending"
	"allot/internal/inputs"
	"allot/internal/state"
	"allot/internal/taskfiles"
)

// inputList is the files that are a queue's units, or the ending for a list that cannot be had.
type inputList struct {
	source  inputs.Source
	names   []string
	failure *ending.Ending
}

// OpenInputs is OpenUnits for a queue whose units are files. They are listed when the step first starts,
// and every later run reads that list. Call it until it returns the units or an ending.
func (s *Slot) OpenInputs(step int, source inputs.Source) (*Units, *ending.Ending) {
	if !s.lister.Busy() {
		scratch, remedy := s.scratch, s.howToStartAgain()
		s.lister.Start(func() inputList { return fixInputs(scratch, step, source, remedy) })
	}
	list, ended := s.lister.Take()
	if !ended || list.failure != nil {
		return nil, list.failure
	}
	units, err := s.openUnits(step, len(list.names), &list)
	if err != nil {
		return nil, ending.CannotSave(err)
	}
	return units, nil
}

func fixInputs(dir string, step int, source inputs.Source, howToStartAgain string) inputList {
	if names := state.LoadUnitInputs(dir, step); names != nil {
		return inputList{source: source, names: names}
	}
	if state.HasUnits(dir, step) { // a new list could give their numbers to other files
		return inputList{failure: ending.BadInput(fmt.Errorf("%s is missing or damaged, so it is unknown which inputs are finished; %s",
			state.UnitInputsFile, howToStartAgain), boinc.ExitInitFailure)}
	}
	var names []string
	err := taskfiles.Do(func() (err error) {
		names, err = source.List()
		return err
	})
	if err != nil {
		return inputList{failure: ending.BadInput(err, boinc.ExitInitFailure)}
	}
	if err := state.SaveUnitInputs(dir, step, names); err != nil {
		return inputList{failure: ending.CannotSave(err)}
	}
	return inputList{source: source, names: names}
}

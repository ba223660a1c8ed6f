package state

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"allot/internal/atomicfile"
)

// UnitInputsFile lists the inputs of the queue in progress, so that a unit's number means the same file
// in every run. After a header it has a line for each, quoted as in Go, and then the line "end".
const UnitInputsFile = "allot_unit_inputs.txt"

const inputsEnd = "end\n"

func inputsHeader(step int) string { return fmt.Sprintf("allot unit inputs version 1 step %d\n", step) }

// SaveUnitInputs stores a step's list in dir, so that it outlasts a power cut.
func SaveUnitInputs(dir string, step int, names []string) error {
	text := []byte(inputsHeader(step))
	for _, name := range names {
		text = append(strconv.AppendQuote(text, name), '\n')
	}
	if err := atomicfile.Save(filepath.Join(dir, UnitInputsFile), append(text, inputsEnd...)); err != nil {
		return fmt.Errorf("cannot save the list of inputs: %w", err)
	}
	return nil
}

// LoadUnitInputs returns nil unless dir has a whole list for this step.
func LoadUnitInputs(dir string, step int) (names []string) {
	text, _ := os.ReadFile(filepath.Join(dir, UnitInputsFile))
	text, isThisSteps := bytes.CutPrefix(text, []byte(inputsHeader(step)))
	text, isWhole := bytes.CutSuffix(text, []byte(inputsEnd))
	if !isThisSteps || !isWhole {
		return nil
	}
	for line := range strings.Lines(string(text)) {
		name, err := strconv.Unquote(strings.TrimSuffix(line, "\n"))
		if err != nil {
			return nil
		}
		names = append(names, name)
	}
	return names
}

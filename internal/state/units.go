package state

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"allot/internal/taskfiles"
)

// UnitsFile lists the finished units of the queue in progress: a header with the version and the
// step, then a line for each unit. A line that starts with "-" takes a unit back. One that starts
// with "!" is for a unit that has failed for good, and ends with a space and the quoted cause.
const UnitsFile = "allot_units.log"

// Units is the set of a queue's finished units. Each change is one append, so the cost is linear.
type Units struct {
	file     *os.File
	done     []bool
	count    int // of those that are done, with those that have failed
	failures []UnitFailure
	torn     error // after half a line, the next would read as another unit
}

// UnitFailure is a unit that has failed for good.
type UnitFailure struct {
	Unit  int
	Cause string
}

func unitsHeader(step int) string { return fmt.Sprintf("allot units version 1 step %d\n", step) }

// HasUnits reports whether the log in dir records any unit of this step.
func HasUnits(dir string, step int) bool {
	text, _ := os.ReadFile(filepath.Join(dir, UnitsFile))
	lines, isThisSteps := strings.CutPrefix(string(text), unitsHeader(step))
	return isThisSteps && strings.Contains(lines, "\n")
}

// OpenUnits continues the log of this step, or starts one.
func OpenUnits(dir string, step, units int) (*Units, error) {
	file, err := taskfiles.OpenFile(filepath.Join(dir, UnitsFile), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, fmt.Errorf("cannot record finished units: %w", err)
	}
	u := &Units{file: file, done: make([]bool, units)}
	header := unitsHeader(step)
	reader := bufio.NewReader(file)
	valid := 0
	if first, _ := reader.ReadString('\n'); first == header {
		valid = len(header) + u.replay(reader)
	}
	// By name, since Windows does not let a file that is open for appending be cut.
	if err = taskfiles.Truncate(file.Name(), int64(valid)); err == nil && valid == 0 {
		_, err = file.WriteString(header)
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("cannot record finished units: %w", err)
	}
	return u, nil
}

// replay returns the length of the whole lines. A crash can tear the last one.
func (u *Units) replay(reader *bufio.Reader) (length int) {
	for {
		line, err := reader.ReadString('\n')
		if err != nil || !u.apply(line) {
			return length
		}
		length += len(line)
	}
}

// apply reports whether a line of the log makes sense.
func (u *Units) apply(line string) bool {
	number, revoked := strings.CutPrefix(strings.TrimSpace(line), "-")
	number, failed := strings.CutPrefix(number, "!")
	cause := ""
	if failed {
		number, cause, _ = strings.Cut(number, " ")
		cause, _ = strconv.Unquote(cause)
	}
	unit, err := strconv.Atoi(number)
	if err != nil || unit < 0 || unit >= len(u.done) || revoked && failed {
		return false
	}
	if u.done[unit] {
		u.count--
		u.forgetFailure(unit)
	}
	if u.done[unit] = !revoked; !revoked {
		u.count++
	}
	if failed {
		u.failures = append(u.failures, UnitFailure{unit, cause})
	}
	return true
}

// forgetFailure searches from the end, since units are taken back in that order.
func (u *Units) forgetFailure(unit int) {
	for i, failure := range slices.Backward(u.failures) {
		if failure.Unit == unit {
			u.failures = slices.Delete(u.failures, i, i+1)
			return
		}
	}
}

// Done reports whether a unit is finished, or has failed for good.
func (u *Units) Done(unit int) bool { return u.done[unit] }

// Count returns how many units are finished.
func (u *Units) Count() int { return u.count - len(u.failures) }

// Failures lists the units that have failed for good, in the order in which they did. The slice is valid until the next Set or Fail.
func (u *Units) Failures() []UnitFailure { return u.failures }

// Set records that a unit is finished, or must run after all.
func (u *Units) Set(unit int, done bool) error {
	line := strconv.Itoa(unit) + "\n"
	if !done {
		line = "-" + line
	}
	return u.add(unit, line)
}

// Fail records that a unit has failed for good.
func (u *Units) Fail(unit int, cause string) error {
	return u.add(unit, fmt.Sprintf("!%d %.200q\n", unit, cause))
}

func (u *Units) add(unit int, line string) error {
	if u.torn == nil {
		_, u.torn = u.file.WriteString(line)
	}
	if u.torn != nil {
		return fmt.Errorf("cannot record unit %d: %w", unit, u.torn)
	}
	u.apply(line)
	return nil
}

// SyncUnits makes the log in dir, and the list of failed units, outlast a power cut. It opens the files
// anew, so that another goroutine can go on appending.
func SyncUnits(dir string) error {
	for _, name := range []string{UnitsFile, FailedFile} {
		file, err := taskfiles.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
		if errors.Is(err, fs.ErrNotExist) { // no unit has failed, or a program has deleted it
			continue
		} else if err == nil {
			err = errors.Join(file.Sync(), file.Close())
		}
		if err != nil {
			return fmt.Errorf("cannot save the list of finished units: %w", err)
		}
	}
	return nil
}

// Close closes the log.
func (u *Units) Close() { u.file.Close() }

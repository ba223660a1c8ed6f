package state

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// UnitsFile lists the finished units of the queue in progress: a header with the version and the
// step, then a line for each unit. A line that starts with "-" takes a unit back.
const UnitsFile = "allot_units.log"

// Units is the set of a queue's finished units. Each change is one append, so the cost is linear.
type Units struct {
	file  *os.File
	done  []bool
	count int
	torn  error // after half a line, the next would read as another unit
}

// OpenUnits continues the log of this step, or starts one.
func OpenUnits(dir string, step, units int) (*Units, error) {
	file, err := os.OpenFile(filepath.Join(dir, UnitsFile), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, fmt.Errorf("cannot record finished units: %w", err)
	}
	u := &Units{file: file, done: make([]bool, units)}
	header := fmt.Sprintf("allot units version 1 step %d\n", step)
	reader := bufio.NewReader(file)
	valid := 0
	if first, _ := reader.ReadString('\n'); first == header {
		valid = len(header) + u.replay(reader)
	}
	// By name, since Windows does not let a file that is open for appending be cut.
	if err = os.Truncate(file.Name(), int64(valid)); err == nil && valid == 0 {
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
		number, revoked := strings.CutPrefix(strings.TrimSpace(line), "-")
		unit, parseErr := strconv.Atoi(number)
		if err != nil || parseErr != nil || unit < 0 || unit >= len(u.done) {
			return length
		}
		u.mark(unit, !revoked)
		length += len(line)
	}
}

func (u *Units) mark(unit int, done bool) {
	switch {
	case done && !u.Done(unit):
		u.count++
	case !done && u.Done(unit):
		u.count--
	}
	u.done[unit] = done
}

// Done reports whether a unit is finished.
func (u *Units) Done(unit int) bool { return u.done[unit] }

// Count returns how many units are finished.
func (u *Units) Count() int { return u.count }

// Set records that a unit is finished, or is not after all.
func (u *Units) Set(unit int, done bool) error {
	line := strconv.Itoa(unit) + "\n"
	if !done {
		line = "-" + line
	}
	if u.torn == nil {
		_, u.torn = u.file.WriteString(line)
	}
	if u.torn != nil {
		return fmt.Errorf("cannot record unit %d: %w", unit, u.torn)
	}
	u.mark(unit, done)
	return nil
}

// SyncUnits makes the log in dir outlast a power cut. It opens the file anew, so that another
// goroutine can go on appending.
func SyncUnits(dir string) error {
	file, err := os.OpenFile(filepath.Join(dir, UnitsFile), os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) { // a program has deleted it
		return nil
	} else if err == nil {
		err = errors.Join(file.Sync(), file.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot save the list of finished units: %w", err)
	}
	return nil
}

// Close closes the log.
func (u *Units) Close() { u.file.Close() }

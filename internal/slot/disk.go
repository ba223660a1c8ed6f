package slot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"allot/internal/terms"
)

const (
	// reserveFile keeps room for the last state, the last lines of the log and the file that ends a run.
	reserveFile = "allot_reserve"
	reserveSize = 128 << 10
	// The client counts the reserve toward the task's disk bound.
	reserveShareOfBound = 0.05
)

// Disk checks whether the task's folders can be written to. Any goroutine may use it.
type Disk struct {
	folders    terms.Folders
	mark       string
	keepsState bool
}

// Disk returns the checks for this slot.
func (s *Slot) Disk() Disk { return Disk{s.folders, s.mark, s.restarts.KeepsState} }

// Reserve sets room aside for the end of the run. bound is the task's disk bound, or 0.
func (d Disk) Reserve(bound float64) error {
	if !d.keepsState {
		return nil
	}
	size := reserveSize
	if bound > 0 {
		size = int(min(reserveSize, bound*reserveShareOfBound))
	}
	return fill(d.folders.Slot, reserveFile, size)
}

// Probe says what keeps the task from writing to its slot or its project's folder, if anything does.
func (d Disk) Probe() error {
	if err := d.probe(d.folders.Slot); err != nil {
		return err
	}
	return d.probe(d.folders.Project)
}

func (d Disk) probe(dir string) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil
	}
	name := "allot_probe_" + d.mark
	defer os.Remove(filepath.Join(dir, name))
	return fill(dir, name, reserveSize)
}

// fill writes a real file, which finds any obstacle: a lack of room or inodes, a quota, or rights.
func fill(dir, name string, size int) error {
	path := filepath.Join(dir, name)
	_ = os.Remove(path)
	err := os.WriteFile(path, make([]byte, size), 0o666)
	if err == nil {
		return nil
	}
	_ = os.Remove(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write to %s: %w", dir, err)
}

// Condition is the state of the disk at the end of a run.
type Condition struct {
	SlotHasRoom bool  // beyond the reserve
	Trouble     error // why the slot or the project's folder cannot be written to
	WasFull     bool  // one of the slot's own writes failed for lack of room during the run
}

// Inspect looks at the disk and then frees the reserve, for the run's last writes. It looks at the
// project's folder only after a failure. Call it until it returns true.
func (s *Slot) Inspect(failed bool) (condition Condition, done bool) {
	// A full disk can be why the lock was not taken. After any other ending, the folder may be another task's.
	if !s.restarts.KeepsState || (!s.locked && !failed) {
		return Condition{SlotHasRoom: true}, true
	}
	if disk, wasFull, locked := s.Disk(), s.diskWasFull, s.locked; !s.inspector.Busy() {
		s.inspector.Start(func() Condition {
			if locked {
				defer os.Remove(reserveFile)
			}
			c := Condition{Trouble: disk.probe(disk.folders.Slot), WasFull: wasFull}
			if c.SlotHasRoom = c.Trouble == nil; c.SlotHasRoom && failed {
				c.Trouble = disk.probe(disk.folders.Project)
			}
			return c
		})
	}
	return s.inspector.Take()
}

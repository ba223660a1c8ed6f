// Package rehearsal runs a job as a volunteer's client would, in a scratch folder, and says whether it would
// work there. A driver makes a record of the task, and each check is a function of that record.
package rehearsal

import (
	"errors"
	"fmt"
	"io"
	"time"

	"allot/gpu"
	"allot/internal/shipment"
	"allot/internal/workunit"
)

// Options says what to rehearse.
type Options struct {
	Shipment  *shipment.Shipment
	Workunit  workunit.Workunit
	Set       map[string]string
	Args      []string      // for steps with append_args
	Grants    []float64     // the CPUs at each start, in turn; empty: the rehearsal chooses
	TimeLimit time.Duration // of the steps' run time; 0: none
	HostHas   []string      // folders, and names of programs or libraries, that volunteers are known to have
	Cards     []gpu.Card    // this host's
	Sandbox   bool          // as a volunteer can ask for it
	Keep      bool          // leave the scratch folder
	Narration io.Writer     // is told what happens meanwhile
}

// Status is the outcome of a check.
type Status string

// The outcomes. Only Fail says that the task would not work for a volunteer.
const (
	Pass      Status = "pass"
	Unchecked Status = "unchecked"
	Warning   Status = "warning"
	Fail      Status = "fail"
)

var bySeverity = []Status{Pass, Unchecked, Warning, Fail}

// Check is one question about the task, with its answer.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Status Status `json:"status"`
	Detail string `json:"detail"` // what was seen, or else the cause and the remedy
}

// Result is the whole rehearsal. docs/rehearsing.md describes its JSON.
type Result struct {
	Version   int      `json:"version"`
	OK        bool     `json:"ok"`
	Finished  bool     `json:"finished"` // false if the task failed, or was cut short
	Checks    []Check  `json:"checks"`
	Unchecked []string `json:"unchecked"`
	LastLines []string `json:"last_lines,omitempty"` // of the programs' error output, if the task failed
	Slot      string   `json:"slot,omitempty"`       // if it is kept
}

// ErrInterrupted means that a signal has ended the rehearsal.
var ErrInterrupted = errors.New("the rehearsal was interrupted")

// Run rehearses a job. It changes the current folder meanwhile, and makes this process the reaper of its descendants.
func Run(o Options) (Result, error) {
	if faults := faultsOfShipment(o.Shipment); len(faults) > 0 {
		return notStarted(o, faults), nil
	}
	d, err := newDriver(o)
	if err != nil {
		return Result{}, fmt.Errorf("cannot set the rehearsal up: %w", err)
	}
	defer d.close()
	seen, err := d.drive()
	if err != nil {
		return Result{}, err
	}
	result := judge(seen)
	if o.Keep {
		result.Slot = d.scratch.slot
	}
	return result, nil
}

func faultsOfShipment(s *shipment.Shipment) (f findings) {
	for _, err := range s.Problems {
		f.add(Fail, "%v", err)
	}
	for _, input := range s.Inputs {
		if input.Source == "" {
			f.add(Fail, "there is no sample of the input %q; put one with that name in %s", input.Name, s.Folder)
		}
	}
	return f
}

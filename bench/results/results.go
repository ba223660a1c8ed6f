// Package results holds what one run of the benchmark measured, and draws its page from that.
package results

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"

	"github.com/natefinch/atomic"
)

// Version is that of the stored format.
const Version = 1

// Run is all that the page is drawn from.
type Run struct {
	Version int               `json:"version"`
	Page    Page              `json:"page"`
	Partial bool              `json:"partial"` // it was shortened, or left parts out
	Facts   map[string]string `json:"facts"`   // hardware, versions and date
	Parts   []Part            `json:"parts"`
	// Samples are named by paths, such as "overhead/32 workers/signals/CPU %".
	Samples map[string]Samples `json:"samples"`
}

// Part says how one part of the benchmark went.
type Part struct {
	Name     string   `json:"name"`
	Seconds  float64  `json:"seconds"`
	Failures []string `json:"failures,omitempty"` // the paths of the trials that failed
}

// Save writes the run as JSON.
func (r *Run) Save(path string) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return atomic.WriteFile(path, bytes.NewReader(text))
}

// Load reads what Save wrote.
func Load(path string) (*Run, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r := Run{Page: Benchmarks} // a stored run may name no page
	if err := json.Unmarshal(text, &r); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	if r.Version != Version {
		return nil, fmt.Errorf("cannot read %s: it has version %d, not %d; measure again", path, r.Version, Version)
	}
	return &r, nil
}

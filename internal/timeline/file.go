package timeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// File holds a Timeline, in the task's folder.
const File = "allot_timeline.json"

const (
	version = 1
	// No file of ours comes near this.
	largestFile = 4_000_000
	// Far beyond any real figure, and small enough that no sum overflows.
	largestNumber = 1e12
)

// stored has a row of numbers for each point, which takes a third of the room that objects would.
type stored struct {
	Version int         `json:"version"`
	Job     string      `json:"job"`
	Now     Status      `json:"now"`
	Span    float64     `json:"span_seconds"`
	Steps   []string    `json:"steps"`
	Columns []string    `json:"columns"`
	History [][]float64 `json:"history"`
	Recent  [][]float64 `json:"recent"`
}

// A column may be added at the end. "step" is an index into Steps, and the rest are Point.numbers.
var columns = []string{
	"step", "end", "running", "paused", "waiting", "stopped", "held",
	"cpus_low", "cpus", "cpus_high", "memory_mb_low", "memory_mb", "memory_mb_high", "gpu_low", "gpu", "gpu_high",
	"grant", "limit_mb", "workers", "progress", "restarts",
	"cooling", "celsius_low", "celsius", "celsius_high", "limit_celsius",
}

// The first release wrote this many columns. Those that a row lacks are 0.
const leastColumns = 21

func (p *Point) numbers() [25]*float64 {
	return [...]*float64{
		&p.End, &p.Running, &p.Paused, &p.Waiting, &p.Stopped, &p.Held,
		&p.CPUs.Low, &p.CPUs.Mean, &p.CPUs.High, &p.MemoryMB.Low, &p.MemoryMB.Mean, &p.MemoryMB.High, &p.GPU.Low, &p.GPU.Mean, &p.GPU.High,
		&p.Grant, &p.LimitMB, &p.Workers, &p.Progress, &p.Restarts,
		&p.Cooling, &p.Celsius.Low, &p.Celsius.Mean, &p.Celsius.High, &p.LimitCelsius,
	}
}

// Encode returns the content of File.
func (t *Timeline) Encode() ([]byte, error) {
	s := stored{Version: version, Job: t.Job, Now: t.Now, Span: t.span, Columns: columns}
	s.History, s.Recent = s.rows(t.History), s.rows(t.Recent)
	data, err := json.Marshal(s)
	return append(data, '\n'), err
}

func (s *stored) rows(points []Point) [][]float64 {
	rows := make([][]float64, len(points))
	for i := range points {
		step := slices.Index(s.Steps, points[i].Step)
		if step < 0 {
			step, s.Steps = len(s.Steps), append(s.Steps, points[i].Step)
		}
		rows[i] = append(make([]float64, 0, len(columns)), float64(step))
		for _, number := range points[i].numbers() {
			rows[i] = append(rows[i], math.Round(*number*1000)/1000)
		}
	}
	return rows
}

var errDamaged = errors.New("it is damaged")

// Load reads a timeline.
func Load(path string) (*Timeline, error) {
	var s stored
	if err := readJSON(path, &s, &s.Version, version); err != nil {
		return nil, err
	}
	history, historyOK := s.points(s.History)
	recent, recentOK := s.points(s.Recent)
	if !historyOK || !recentOK || s.Span > largestNumber {
		return nil, fmt.Errorf("cannot read %s: %w", path, errDamaged)
	}
	t := &Timeline{Job: s.Job, Now: s.Now, History: history, Recent: recent, span: s.Span}
	t.bound()
	return t, nil
}

func (s *stored) points(rows [][]float64) (points []Point, ok bool) {
	for _, row := range rows {
		if len(row) < leastColumns || slices.Min(row) < 0 || slices.Max(row) > largestNumber || int(row[0]) >= len(s.Steps) {
			return nil, false
		}
		p := Point{Step: s.Steps[int(row[0])]}
		for i, number := range p.numbers() {
			if i+1 < len(row) {
				*number = row[i+1]
			}
		}
		points = append(points, p)
	}
	return points, true
}

// readJSON decodes a file into value, of which found is the version field.
func readJSON(path string, value any, found *int, newest int) error {
	// Opening a pipe would wait for ever.
	if info, err := os.Stat(path); err != nil {
		return fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
	} else if !info.Mode().IsRegular() || info.Size() > largestFile {
		return fmt.Errorf("cannot read %s: it is not a file of at most 4 MB, so Allot did not write it", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
	}
	defer file.Close()
	data, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if err == nil {
		err = json.Unmarshal(data, value)
	}
	switch {
	case *found > newest:
		return fmt.Errorf("cannot read %s: a newer Allot wrote it (version %d); use that one", path, *found)
	case err != nil:
		return fmt.Errorf("cannot read %s: %w, or is not Allot's: %.200v", path, errDamaged, err)
	case *found < 1:
		return fmt.Errorf("cannot read %s: it has no version, so Allot did not write it", path)
	}
	return nil
}

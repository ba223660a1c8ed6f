package unpack

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"allot/internal/background"
)

const (
	progressTotal = 1_000_000
	reportEvery   = 100 * time.Millisecond
)

// meter is a fraction done that never falls, copied to a file as "done/total".
type meter struct {
	done atomic.Int64
	stop func()
}

func startMeter(path string) *meter {
	m := &meter{stop: func() {}}
	file, err := os.Create(path)
	if err != nil {
		return m // no file was asked for, or the work itself will say what is wrong
	}
	// The text never gets shorter, so one write in place replaces it.
	report := func() { _, _ = file.WriteAt(fmt.Appendf(nil, "%d/%d\n", m.done.Load(), progressTotal), 0) }
	stopReporting := background.Repeat(reportEvery, report)
	m.stop = func() {
		stopReporting()
		report()
		_ = file.Close()
	}
	return m
}

func (m *meter) Fraction() float64 { return float64(m.done.Load()) / progressTotal }

func (m *meter) Advance(fraction float64) {
	next := int64(min(fraction, 1) * progressTotal)
	for {
		if old := m.done.Load(); next <= old || m.done.CompareAndSwap(old, next) {
			return
		}
	}
}

// phase moves a meter through one stretch as bytes are written to it.
type phase struct {
	meter    *meter
	from, to float64
	total    int64 // set before the first write
	done     atomic.Int64
}

func (m *meter) phase(from, to float64) *phase { return &phase{meter: m, from: from, to: to} }

func (p *phase) add(n int64) {
	share := min(1, float64(p.done.Add(n))/float64(max(1, p.total)))
	p.meter.Advance(p.from + share*(p.to-p.from))
}

func (p *phase) Write(data []byte) (int, error) {
	p.add(int64(len(data)))
	return len(data), nil
}

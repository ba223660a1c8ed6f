package gpu

import (
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"allot/internal/background"
	"allot/internal/boinc"
	"allot/internal/job"
)

const (
	// A cold driver on a host with many cards takes seconds to start.
	probePatience = 20 * time.Second
	// A probe that nobody has polled for this long was left during a pause, and its figures are out of date.
	probeStaleAfter = 10 * time.Second
)

// Monitor owns what a task knows of GPUs: the host's cards, its own card, and its use of that.
// No method waits for a driver.
type Monitor struct {
	request Request
	log     zerolog.Logger
	wake    func()

	cards      []Card
	problem    string // why the driver shows none
	recorded   []Card // those of the task's maker, as the client knows them; none for NVIDIA
	vendor     vendor
	assignment Assignment
	unsure     bool   // the number could not be matched to a card, so the task's own use must show it
	seenName   string // the name of the card that it showed

	search          background.Worker[[]int] // for the steps that read their card from init_data.xml
	prober, watcher *child                   // nil unless running
	latest          Reading
	total           totals
	wrongCard       bool
}

// NewMonitor returns a monitor that knows these cards until it has probed. It calls wake, from another
// goroutine, when a probe or a search has ended.
func NewMonitor(request Request, cards []Card, log zerolog.Logger, wake func()) *Monitor {
	return &Monitor{request: request, cards: cards, log: log, wake: wake, search: background.NewWorker[[]int](wake)}
}

// Find returns the host's cards, in the order in which a person numbers them. problem says why none is seen, or
// why NVIDIA's are not. Unlike a Monitor's methods, it waits for the drivers.
func Find() (cards []Card, problem string) {
	c := startChild(everyMaker, func() {})
	defer c.stop()
	for {
		if a, answered := c.poll(probePatience); answered {
			return a.cards(), a.Problem
		}
		time.Sleep(2 * time.Millisecond)
	}
}

// Probe asks the driver for the host's cards. Call it until it returns true; a later call asks again.
func (m *Monitor) Probe() (done bool) {
	if !m.request.needsProbe() || !hasReadings(vendorNamed(m.request.Vendor)) {
		return true
	}
	if m.prober != nil && time.Since(m.prober.polledAt) > probeStaleAfter {
		m.prober.stop()
		m.prober = nil
	}
	if m.prober == nil {
		name := vendorNamed(m.request.Vendor).name()
		if m.request.ofAnyMaker() {
			name = everyMaker
		}
		m.prober = startChild(name, m.wake)
	}
	a, answered := m.prober.poll(probePatience)
	if !answered {
		return false
	}
	m.prober.stop()
	if m.prober, m.problem = nil, a.Problem; a.Problem == "" { // a driver that fails once has not lost its cards
		m.cards = a.cards()
	}
	own := m.assignment.Cards() // a copy, since other goroutines may hold the assignment
	for i := range own {
		if j := slices.IndexFunc(m.cards, func(c Card) bool { return c.UUID == own[i].UUID && c.UUID != "" }); j >= 0 {
			own[i].FreeMemory, own[i].FreeUnknown = m.cards[j].FreeMemory, m.cards[j].FreeUnknown
		}
	}
	m.assignment.Card, m.assignment.others = own[0], own[1:]
	return true
}

// AwaitProbe is Probe for a caller that has nothing else to do.
func (m *Monitor) AwaitProbe() {
	for !m.Probe() {
		time.Sleep(2 * time.Millisecond)
	}
}

// Cards returns the host's cards: under the client, those of the task's maker.
func (m *Monitor) Cards() []Card {
	if len(m.recorded) > 0 {
		return m.recorded
	}
	return m.cards
}

// Assign chooses the task's card. The error says that the card which was given does not exist.
func (m *Monitor) Assign(j *job.Job) error {
	request, note, err := m.request.withMaker(m.cards, j)
	if err != nil {
		return err
	}
	m.vendor, m.recorded = vendorNamed(request.Vendor), nil
	cards, problem := ofMaker(m.cards, m.vendor.maker()), m.problem
	if _, isOpenCL := m.vendor.(openCLVendor); isOpenCL && request.Recorded != nil && request.Device >= 0 {
		records := request.Recorded()
		request.Recorded = func() []boinc.RecordedGPU { return records } // so that the file is read once
		for _, r := range records {
			m.recorded = append(m.recorded, matchRecord(cards, records, r.Device).Card)
		}
		if len(cards) == 0 {
			cards, problem = m.recorded, "neither the system nor the client's files describe a card of the type "+request.Vendor
		}
	}
	if m.assignment, err = assign(request, j, cards, problem); len(cards) == 0 && len(m.cards) > 0 && request.Device < 0 && !request.OnlyIfGiven {
		if m.assignment.Reason = "no GPU: none was asked for"; j.NeedsGPU() {
			m.assignment.Reason += fmt.Sprintf(", and the job may not be written for the %s; --gpu 0 takes it", m.cards[0].Name)
		}
	}
	m.assignment.Reason += note
	m.unsure = m.assignment.UUID == "" && m.assignment.InUse() && m.vendor.maker() != NVIDIA
	return err
}

// Assignment returns what Assign chose.
func (m *Monitor) Assignment() Assignment { return m.assignment }

// Close ends the monitor's child processes.
func (m *Monitor) Close() {
	for _, c := range []*child{m.prober, m.watcher} {
		if c != nil {
			c.stop()
		}
	}
	m.prober, m.watcher = nil, nil
}

package gpu

import (
	"time"

	"github.com/rs/zerolog"

	"allot/internal/job"
	"allot/internal/proc"
	"allot/internal/report"
)

const (
	// A cold driver on a host with many cards takes seconds to start.
	probePatience = 20 * time.Second
	watchPatience = time.Minute
	// A probe that nobody has polled for this long was left during a pause, and its figures are out of date.
	probeStaleAfter = 10 * time.Second
	// Update is called about once a second, so this takes a sample at every second call.
	sampleEvery = 1500 * time.Millisecond
)

// Monitor owns what a task knows of GPUs: the host's cards, its own card, and its use of that.
// No method waits for a driver.
type Monitor struct {
	request Request
	log     zerolog.Logger
	wake    func()

	cards      []Card
	problem    string // why the driver shows none
	assignment Assignment

	prober, watcher *child // nil unless running
	latest          Reading
	total           totals
	wrongCard       bool
}

// Reading is one sample of the task's card.
type Reading struct {
	Utilization float64 // of the whole card, 0 to 1
	Memory      uint64  // of the task's processes
	Celsius     int     // 0 if the card does not say
}

// NewMonitor returns a monitor that knows these cards until it has probed. It calls wake, from another
// goroutine, when a probe has ended.
func NewMonitor(request Request, cards []Card, log zerolog.Logger, wake func()) *Monitor {
	return &Monitor{request: request, cards: cards, log: log, wake: wake}
}

// Find returns the host's cards, or why none is seen. Unlike a Monitor's methods, it waits for the drivers.
func Find() (cards []Card, problem string) {
	for _, v := range vendors {
		m := NewMonitor(Request{Vendor: v.name()}, nil, zerolog.Nop(), func() {})
		m.AwaitProbe()
		cards, problem = append(cards, m.cards...), m.problem
	}
	if len(cards) > 0 {
		problem = ""
	}
	return cards, problem
}

// Probe asks the driver for the host's cards. Call it until it returns true; a later call asks again.
func (m *Monitor) Probe() (done bool) {
	if !m.request.needsProbe() {
		return true
	}
	if m.prober != nil && time.Since(m.prober.polledAt) > probeStaleAfter {
		m.prober.stop()
		m.prober = nil
	}
	if m.prober == nil {
		m.prober = m.startChild()
	}
	a, answered := m.prober.poll(probePatience)
	if !answered {
		return false
	}
	m.prober.stop()
	if m.prober, m.problem = nil, a.Problem; a.Problem == "" { // a driver that fails once has not lost its cards
		m.cards = a.cards()
	}
	for _, card := range m.cards {
		if card.UUID == m.assignment.UUID && card.UUID != "" {
			m.assignment.Card = card // for its free memory
		}
	}
	return true
}

// AwaitProbe is Probe for a caller that has nothing else to do.
func (m *Monitor) AwaitProbe() {
	for !m.Probe() {
		time.Sleep(2 * time.Millisecond)
	}
}

func (m *Monitor) startChild() *child {
	v, _ := vendorNamed(m.request.Vendor)
	return startChild(v, m.wake)
}

// Cards returns the host's cards.
func (m *Monitor) Cards() []Card { return m.cards }

// Assign chooses the task's card. The error says that the card which was given does not exist.
func (m *Monitor) Assign(j *job.Job) (err error) {
	m.assignment, err = assign(m.request, j, m.cards, m.problem)
	return err
}

// Assignment returns what Assign chose.
func (m *Monitor) Assignment() Assignment { return m.assignment }

// Watch starts to sample the task's card, if Allot can see it.
func (m *Monitor) Watch() {
	if m.assignment.UUID != "" {
		m.watcher = m.startChild()
	}
}

// Update takes in a sample if one has come, and asks for the next unless the task is suspended.
func (m *Monitor) Update(processes func() []proc.Info, suspended bool) (reading Reading, isNew bool) {
	w := m.watcher
	if w == nil {
		return Reading{}, false
	}
	a, _ := w.poll(watchPatience)
	for _, sample := range a.Samples {
		isNew = m.note(sample, processes()) || isNew
	}
	if a.Problem != "" {
		m.log.Warn().Msg("the GPU is no longer watched: " + a.Problem)
		w.stop()
		m.watcher = nil
	} else if !w.asking && !suspended && time.Since(w.askedAt) >= sampleEvery {
		w.ask()
	}
	return m.latest, isNew
}

func (m *Monitor) note(sample Sample, processes []proc.Info) (isOwnCard bool) {
	own := m.assignment
	var memory uint64
	for _, p := range processes {
		used, there := sample.Processes[p.PID]
		memory += used
		if there && sample.UUID != own.UUID && own.Given && !m.request.Several && !m.wrongCard {
			m.wrongCard = true
			m.log.Warn().Msgf("%s (pid %d) is on the wrong GPU: it uses the %s at %s, but the task was assigned the %s at %s; "+
				"the app must use the card that it is given", p.Name, p.PID, sample.Name, sample.PCIAddress, own.Name, own.PCIAddress)
		}
	}
	if sample.UUID != own.UUID {
		return false
	}
	m.latest = Reading{sample.Utilization, memory, sample.Celsius}
	m.total.add(sample, memory)
	return true
}

// Latest returns the last sample, or zeros.
func (m *Monitor) Latest() Reading { return m.latest }

// Report sums up this run's samples. It is nil if Allot sees no card for the task.
func (m *Monitor) Report() *report.GPU {
	if m.assignment.Name == "" {
		return nil
	}
	t := m.total
	return &report.GPU{
		Name: m.assignment.Name, Utilization: t.average(t.utilization), PeakMemory: t.peakMemory,
		Watts: t.average(t.watts), PeakCelsius: t.peakCelsius, WrongCard: m.wrongCard,
	}
}

// Close ends the monitor's child processes.
func (m *Monitor) Close() {
	for _, c := range []*child{m.prober, m.watcher} {
		if c != nil {
			c.stop()
		}
	}
	m.prober, m.watcher = nil, nil
}

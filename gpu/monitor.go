package gpu

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"allot/internal/background"
	"allot/internal/boinc"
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

// Reading is one sample of the task's card.
type Reading struct {
	Utilization float64 // of the whole card, 0 to 1
	Memory      uint64  // of the task's processes
	Celsius     int     // of the hottest of the task's cards; 0 if they do not say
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

// Watch starts to sample the task's card, if Allot can see it or may yet find out which it is.
func (m *Monitor) Watch() {
	if m.assignment.UUID != "" || (m.unsure && len(m.cards) > 0 && !m.request.OtherHost) {
		m.watcher = startChild(m.vendor.name(), m.wake)
	}
}

// Update takes in a sample if one has come, and asks for the next unless the task is suspended.
func (m *Monitor) Update(processes func() []proc.Info, suspended bool) (reading Reading, isNew bool) {
	w := m.watcher
	if w == nil {
		return Reading{}, false
	}
	a, _ := w.poll(watchPatience)
	if len(a.Samples) > 0 && !a.OnlyListed {
		isNew = m.note(a, processes())
	}
	if a.Problem != "" {
		m.log.Warn().Msg("the GPU is no longer watched: " + a.Problem)
		w.stop()
		m.watcher, m.latest.Celsius = nil, 0 // or a temperature limit would go by the last reading for good
	} else if !w.asking && !suspended && (a.OnlyListed || time.Since(w.askedAt) >= sampleEvery) {
		w.ask(m.question(processes))
	}
	return m.latest, isNew
}

func (m *Monitor) question(processes func() []proc.Info) (q question) {
	if m.vendor.maker() == NVIDIA {
		return q
	}
	for _, p := range processes() {
		q.PIDs = append(q.PIDs, p.PID)
	}
	for _, card := range m.assignment.Cards() {
		if card.PCIAddress != "" {
			q.Addresses = append(q.Addresses, card.PCIAddress)
		}
	}
	return q
}

// note takes in an answer, and reports whether it had a sample of the task's card.
func (m *Monitor) note(a answer, processes []proc.Info) bool {
	isUsed := func(s Sample) bool {
		if u, judged := a.Uses[s.UUID]; judged {
			return u.InUse
		}
		return userOf(s, processes) != nil
	}
	if m.unsure {
		m.settleOn(filter(a.Samples, isUsed))
	}
	i := slices.IndexFunc(a.Samples, func(s Sample) bool { return s.UUID == m.assignment.UUID })
	if i < 0 {
		m.latest.Celsius = 0 // the card is gone, and a temperature limit must not go by its last reading
		return false
	}
	own := a.Samples[i]
	var memory uint64
	for _, p := range processes {
		memory += own.Processes[p.PID]
	}
	for _, other := range a.Samples {
		isAssigned := slices.ContainsFunc(m.assignment.others, func(c Card) bool { return c.UUID == other.UUID })
		switch {
		case other.UUID == own.UUID || (!isAssigned && !isUsed(other)):
		case isAssigned || m.request.Several || m.unsure:
			own.Celsius = max(own.Celsius, other.Celsius)
		default:
			m.warnOfWrongCard(other, userOf(other, processes))
		}
	}
	m.latest = Reading{own.Utilization, memory, own.Celsius}
	if a.Uses[own.UUID].Early && m.total.samples == 0 { // its zeros would lower the averages
		return false
	}
	m.total.add(own, memory, a.Uses[own.UUID].Share)
	return true
}

// userOf returns one of the processes that is on a card, or nil.
func userOf(sample Sample, processes []proc.Info) *proc.Info {
	for i, p := range processes {
		if _, there := sample.Processes[p.PID]; there {
			return &processes[i]
		}
	}
	return nil
}

// settleOn follows a task whose card could not be told to the one that it really uses.
func (m *Monitor) settleOn(used []Sample) {
	own := &m.assignment
	if len(used) == 0 || slices.ContainsFunc(used, func(s Sample) bool { return s.UUID == own.UUID }) {
		return
	}
	if own.UUID == "" {
		m.log.Info().Msgf("the task is seen to use the card at %s, so the readings come from there", used[0].PCIAddress)
	}
	own.UUID, own.PCIAddress, m.seenName = used[0].UUID, used[0].PCIAddress, used[0].Name
}

func (m *Monitor) warnOfWrongCard(other Sample, p *proc.Info) {
	own := m.assignment
	if !own.Given || m.wrongCard {
		return
	}
	who := "a process"
	if p != nil {
		who = fmt.Sprintf("%s (pid %d)", p.Name, p.PID)
	}
	m.wrongCard = true
	m.log.Warn().Msgf("%s is on the wrong GPU: it uses the %s at %s, but the task was assigned the %s at %s; "+
		"the app must use the card that it is given", who, other.Name, other.PCIAddress, own.Name, own.PCIAddress)
}

// Latest returns the last sample, or zeros.
func (m *Monitor) Latest() Reading { return m.latest }

// Report sums up this run's samples. It is nil if Allot sees no card for the task.
func (m *Monitor) Report() *report.GPU {
	name := cmp.Or(m.assignment.Name, m.seenName)
	if name == "" {
		return nil
	}
	t := m.total
	return &report.GPU{
		Name: name, Utilization: t.average(t.utilization), PeakMemory: t.peakMemory,
		Watts: t.average(t.watts), PeakCelsius: t.peakCelsius, WrongCard: m.wrongCard,
		OwnUtilization: t.averageShare(), NoReadings: t.samples == 0,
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

package gpu

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"allot/internal/proc"
	"allot/internal/report"
)

const (
	watchPatience = time.Minute
	// Update is called about once a second, so this takes a sample at every second call.
	sampleEvery = 1500 * time.Millisecond
)

// Reading is one sample of the task's card.
type Reading struct {
	Utilization float64 // of the whole card, 0 to 1
	Memory      uint64  // of the task's processes
	Celsius     int     // of the hottest of the task's cards; 0 if they do not say
}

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

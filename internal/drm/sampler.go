package drm

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// An OpenCL library opens every card to list it, and leaves a few buffers there. So a task is taken
// to use a card only from this much memory, or this share of an engine's time.
const (
	leastMemory = 32 << 20
	leastShare  = 0.01
)

// Reading is one look at a card.
type Reading struct {
	Card
	Sensors // zero unless the card is awake, and was asked for or is in use
	Use
}

// Use is what a task's processes do on a card.
type Use struct {
	InUse      bool
	Held       map[int]uint64 // bytes by pid. What several processes share counts for the first of them.
	Share      float64        // of the time of the class of engines that they use most, 0 to 1
	ShareKnown bool
}

// Sampler follows cards over time, since some of their figures are counters.
type Sampler struct {
	root   string
	cards  []followed
	kfdIDs map[string]string // nil until a process uses ROCm
	last   time.Time
}

type followed struct {
	Card
	sensors sensorReader
	engines map[clientEngine]engine // at the last look
}

type clientEngine struct{ client, engine string }

// process is what one process has open.
type process struct {
	pid         int
	descriptors map[string][]string // by the name in /dev/dri
	usesROCm    bool
}

// NewSampler follows a maker's cards. root is the folder that holds sys and proc.
func NewSampler(root string, maker Maker) *Sampler {
	s := &Sampler{root: root}
	for _, card := range Cards(root, maker) {
		s.cards = append(s.cards, followed{Card: card})
	}
	return s
}

// Sample returns a reading for each card, with the use that these processes make of it. Reading a sensor keeps a
// card from falling asleep, so it reads only those of the cards in use and of the cards at these addresses.
func (s *Sampler) Sample(now time.Time, pids []int, addresses []string) (readings []Reading) {
	var processes []process
	for _, pid := range slices.Sorted(slices.Values(pids)) {
		processes = append(processes, s.readProcess(pid))
	}
	for i := range s.cards {
		card := &s.cards[i]
		card.readMemory()
		reading, asleep := Reading{Card: card.Card}, card.asleep()
		if asleep { // with xe, even a descriptor's fdinfo wakes the card
			card.engines = nil
		} else {
			reading.Use = s.readUse(card, processes, now.Sub(s.last))
		}
		if !asleep && (reading.InUse || slices.Contains(addresses, card.Address)) {
			reading.Sensors = card.sensors.read(&card.Card, now)
		} else {
			card.sensors = sensorReader{}
		}
		readings = append(readings, reading)
	}
	s.last = now
	return readings
}

func (s *Sampler) procDir(pid int) string { return filepath.Join(s.root, "proc", strconv.Itoa(pid)) }

func (s *Sampler) readProcess(pid int) process {
	p := process{pid: pid, descriptors: map[string][]string{}}
	dir := filepath.Join(s.procDir(pid), "fd")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		target, _ := os.Readlink(filepath.Join(dir, entry.Name()))
		switch folder, name := path.Split(target); {
		case path.Base(folder) == "dri":
			p.descriptors[name] = append(p.descriptors[name], entry.Name())
		case path.Base(folder) == "dev" && name == "kfd":
			p.usesROCm = true
		}
	}
	return p
}

// clients returns what a process has open of a card.
func (s *Sampler) clients(p process, card *Card) (clients []client) {
	for _, node := range card.nodes {
		for _, descriptor := range p.descriptors[node] {
			c := parseClient(text(s.procDir(p.pid), "fdinfo/"+descriptor))
			if c.id == "" {
				c.id = "pid " + strconv.Itoa(p.pid)
			}
			if c.address == "" || c.address == card.Address { // a container may have given the node another name
				clients = append(clients, c)
			}
		}
	}
	return clients
}

func (s *Sampler) readUse(card *followed, processes []process, passed time.Duration) Use {
	use := Use{Held: map[int]uint64{}}
	seen, engines, shares := map[string]bool{}, map[clientEngine]engine{}, map[string]float64{}
	var total, throughROCm uint64
	for _, p := range processes {
		var held uint64
		for _, c := range s.clients(p, &card.Card) {
			if seen[c.id] {
				continue
			}
			seen[c.id], held = true, held+c.onCard
			if card.Integrated {
				held += c.inMain
			}
			for name, e := range c.engines {
				key := clientEngine{c.id, name}
				if before, ok := card.engines[key]; ok {
					var share float64
					share, e = e.shareSince(before, float64(passed))
					shares[name] += share
				}
				engines[key] = e
			}
		}
		if p.usesROCm { // both figures may cover the same buffers
			bytes := s.kfdMemory(p.pid, &card.Card)
			held, throughROCm = max(held, bytes), throughROCm+bytes
		}
		if total += held; held > 0 {
			use.Held[p.pid] = held
		}
	}
	card.engines = engines
	for _, share := range shares {
		use.Share = min(1, max(use.Share, share))
	}
	use.InUse, use.ShareKnown = total >= leastMemory || use.Share >= leastShare, len(shares) > 0 && throughROCm == 0
	return use
}

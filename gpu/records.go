package gpu

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"allot/internal/boinc"
	"allot/internal/lazy"
)

// This file matches what the client recorded of a card, a name and a size, to the cards that Linux shows.

// Mesa adds its own version and the kernel's to an AMD card's name, which would then change with each update.
var mesaSuffix = lazy.Regexp(` \([^()]*\bDRM \d.*`)

func recordedCard(r boinc.RecordedGPU) Card {
	name := strings.ToValidUTF8(mesaSuffix().ReplaceAllString(r.Name, ""), "?")
	return Card{Name: name, Vendor: vendorNamed(r.Type).maker(), TotalMemory: r.Memory, FreeUnknown: true}
}

// matchRecord finds the card that the client knows by this number.
func matchRecord(cards []Card, records []boinc.RecordedGPU, device int) Choice {
	cards = filter(cards, func(c Card) bool { return c.UUID != "" }) // the others are records themselves
	i := slices.IndexFunc(records, func(r boinc.RecordedGPU) bool { return r.Device == device })
	if i < 0 {
		if len(cards) == 1 && device == 0 {
			return Choice{Card: cards[0]}
		}
		return Choice{Card: common(cards), Doubt: "the client's files do not say which card it is"}
	}
	switch found := candidates(cards, records[i], records); len(found) {
	case 0:
		return Choice{Card: recordedCard(records[i]), Doubt: "Allot knows only the name and the memory that the client recorded"}
	case 1:
		return Choice{Card: found[0].with(records[i])}
	default:
		var addresses []string
		for _, c := range found {
			addresses = append(addresses, c.PCIAddress)
		}
		return Choice{Card: common(found).with(records[i]), Doubt: fmt.Sprintf(
			"the cards at %s cannot be told apart, so there are no readings until the task is seen to use one", strings.Join(addresses, " and "))}
	}
}

// candidates returns the cards that a record may stand for. It never goes by their order, which differs between OpenCL's drivers.
func candidates(cards []Card, r boinc.RecordedGPU, all []boinc.RecordedGPU) []Card {
	named, sized := filter(cards, func(c Card) bool { return c.isNamedBy(r) }), func(c Card) bool { return c.mayHaveMemoryOf(r) }
	if both := filter(named, sized); len(both) > 0 {
		return both
	}
	if len(named) > 0 {
		return named
	}
	// If Linux shows fewer cards than the client has, the one that it shows may be another record's.
	if len(cards) == 1 && slices.ContainsFunc(all, cards[0].isNamedBy) {
		return nil
	}
	return filter(cards, sized)
}

var (
	// nameNoise is what OpenCL and the lists of PCI ids write differently for one model.
	nameNoise = lazy.Regexp(`\([^)]*\)|\b(amd|ati|intel|mesa|radeon|graphics|gpu|series)\b`)
	separator = lazy.Regexp(`[^a-z0-9]+`)
)

// modelOf turns both "Intel(R) Arc(TM) A380 Graphics" and "Intel Arc A380" into "arc a380". It leaves nothing
// of "AMD Radeon Graphics", which is what any card is called that AMD's list lacks.
func modelOf(name string) string {
	return strings.TrimSpace(separator().ReplaceAllString(nameNoise().ReplaceAllString(strings.ToLower(name), " "), " "))
}

func (c Card) isNamedBy(r boinc.RecordedGPU) bool {
	model := modelOf(c.Name)
	return model != "" && model == modelOf(recordedCard(r).Name)
}

// mayHaveMemoryOf allows for drivers that hold some memory back. OpenCL's figure says nothing for an integrated GPU,
// nor under Mesa, where it may be that of the main memory which the card can borrow.
func (c Card) mayHaveMemoryOf(r boinc.RecordedGPU) bool {
	if c.TotalMemory == 0 || r.Memory == 0 || c.Integrated || mesaSuffix().MatchString(r.Name) {
		return true
	}
	share := float64(r.Memory) / float64(c.TotalMemory)
	return share > 0.6 && share < 1.05
}

// with gives a card the name that the volunteer sees in the Manager. For an integrated GPU, the client's
// figure is the memory that a program can really get.
func (c Card) with(r boinc.RecordedGPU) Card {
	c.Name = recordedCard(r).Name
	if c.Integrated || c.TotalMemory == 0 {
		c.TotalMemory = cmp.Or(r.Memory, c.TotalMemory)
	}
	return c
}

// common returns what is true of each of these cards.
func common(cards []Card) Card {
	if len(cards) == 0 {
		return Card{}
	}
	all := Card{Name: cards[0].Name, Vendor: cards[0].Vendor, TotalMemory: cards[0].TotalMemory, Integrated: cards[0].Integrated, FreeUnknown: true}
	for _, c := range cards {
		if c.Name != all.Name {
			all.Name = ""
		}
		if c.TotalMemory != all.TotalMemory {
			all.TotalMemory = 0
		}
		all.Integrated = all.Integrated && c.Integrated
	}
	return all
}

// AddRecorded completes the host's cards with what the client in this data directory has recorded, and
// adds the cards that only the client knows.
func AddRecorded(cards []Card, dataDir string) []Card {
	records, completed := boinc.RecordedGPUs(dataDir), slices.Clone(cards)
	for _, r := range records {
		found := candidates(ofMaker(cards, recordedCard(r).Vendor), r, records)
		if len(found) == 0 {
			completed = append(completed, recordedCard(r))
		}
		for i, c := range cards {
			if slices.Contains(found, c) && (len(found) == 1 || c.isNamedBy(r)) {
				completed[i] = c.with(r)
			}
		}
	}
	return completed
}

package gpu

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Visibility is what a process's environment says about the cards that CUDA shows it.
type Visibility struct {
	Devices  *string // CUDA_VISIBLE_DEVICES; nil if unset
	PCIOrder bool    // CUDA_DEVICE_ORDER is PCI_BUS_ID
}

// Granted returns what a job may use of the cards that it sees, given its scheduler's list. The list's
// numbers are the whole node's, in PCI order, even where the scheduler hides the other cards.
func Granted(cards []Card, list string) Visibility {
	othersHidden := strings.Count(list, ",")+1 == len(cards)
	if othersHidden && !strings.Contains(list, "-") {
		return Visibility{}
	}
	return Visibility{Devices: &list, PCIOrder: true}
}

func (v Visibility) entries() []string {
	var entries []string
	for entry := range strings.SplitSeq(*v.Devices, ",") {
		entry = strings.TrimSpace(entry)
		// CUDA stops at the first entry that is no card, which is how "-1" and "" hide them all.
		if number, err := strconv.Atoi(entry); (err != nil || number < 0) && !strings.HasPrefix(entry, "GPU-") && !strings.HasPrefix(entry, "MIG-") {
			break
		}
		entries = append(entries, entry)
	}
	return entries
}

// Choice is the card that a device number stands for.
type Choice struct {
	Card Card // zero if it cannot be told
	// Fence is the CUDA_VISIBLE_DEVICES that shows this card alone. With none, the number must do.
	Fence string
	Doubt string // why Card is zero
}

// AtAddress finds the card that the BOINC client saw at a PCI address. NVML's index says nothing
// about it: the client numbers cards as CUDA does, the fastest first.
func AtAddress(cards []Card, address string, v Visibility) Choice {
	i := slices.IndexFunc(cards, func(c Card) bool { return c.PCIAddress == address })
	if i < 0 {
		return Choice{Doubt: "the driver has no card at PCI address " + address}
	}
	if slices.ContainsFunc(cards[i+1:], func(c Card) bool { return c.PCIAddress == address }) {
		return Choice{Doubt: "the driver has several cards at PCI address " + address + ", which cannot be told apart"}
	}
	card := cards[i]
	// A number in the list was the client's too, so the card that the client saw is among them.
	mayBe := func(entry string) bool { return !strings.Contains(entry, "-") || strings.HasPrefix(card.UUID, entry) }
	if v.Devices != nil && !slices.ContainsFunc(v.entries(), mayBe) {
		return Choice{Doubt: fmt.Sprintf("CUDA_VISIBLE_DEVICES=%s does not name the card at %s", *v.Devices, address)}
	}
	return Choice{Card: card, Fence: card.UUID}
}

// Numbered finds the card that a user means by a number: its place in CUDA_VISIBLE_DEVICES if that is
// set, else in PCI order, which is nvidia-smi's. The error says that there is no such card.
func Numbered(cards []Card, number int, v Visibility) (Choice, error) {
	cards = slices.SortedStableFunc(slices.Values(cards), func(a, b Card) int {
		return cmp.Or(cmp.Compare(len(a.PCIAddress), len(b.PCIAddress)), cmp.Compare(a.PCIAddress, b.PCIAddress))
	})
	if v.Devices == nil {
		if number >= len(cards) {
			return Choice{}, fmt.Errorf("there is no GPU %d: the host has %d, numbered from 0", number, len(cards))
		}
		return Choice{Card: cards[number], Fence: cards[number].UUID}, nil
	}
	entries := v.entries()
	if number >= len(entries) {
		return Choice{}, fmt.Errorf("there is no GPU %d: CUDA_VISIBLE_DEVICES=%q shows %d", number, *v.Devices, len(entries))
	}
	entry := entries[number]
	i := slices.IndexFunc(cards, func(c Card) bool { return strings.HasPrefix(c.UUID, entry) })
	// CUDA's own order is PCI order only among cards of one model.
	alike := !slices.ContainsFunc(cards, func(c Card) bool { return c.Name != cards[0].Name })
	if ordinal, err := strconv.Atoi(entry); err == nil && ordinal < len(cards) && (v.PCIOrder || alike) {
		i = ordinal
	}
	if i < 0 {
		return Choice{Fence: entry, Doubt: fmt.Sprintf("%q in CUDA_VISIBLE_DEVICES cannot be matched to a card; use a UUID there", entry)}, nil
	}
	return Choice{Card: cards[i], Fence: cmp.Or(cards[i].UUID, entry)}, nil
}

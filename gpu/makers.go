package gpu

import (
	"fmt"
	"slices"

	"allot/internal/drm"
	"allot/internal/job"
)

// This file serves a person, who names no maker and counts all of the host's cards in one row.

// everyMaker stands for a vendor's name where the cards of all of them are wanted.
const everyMaker = "*"

// ofAnyMaker reports whether the number counts the cards of all makers.
func (r Request) ofAnyMaker() bool { return r.Vendor == "" && r.Address == nil }

// listEveryMaker answers once, with all of the host's cards. One child process does it, so that a host
// without cards pays for no more than one.
func listEveryMaker(reply func(answer) (question, bool)) {
	var others []Sample
	for _, v := range vendors[1:] {
		if hasReadings(v) {
			_ = v.watch(func(a answer) (question, bool) { // a maker that cannot be asked has no cards to add
				others = append(others, a.Samples...)
				return question{}, false
			})
		}
	}
	err := vendors[0].watch(func(a answer) (question, bool) {
		reply(answer{Samples: append(a.Samples, others...)})
		return question{}, false
	})
	switch {
	case err == nil:
	case len(others) > 0 && !drm.HasNVIDIADriver("/"):
		reply(answer{Samples: others})
	default: // the numbers of the other cards depend on how many NVIDIA has
		reply(answer{Samples: others, Problem: err.Error()})
	}
}

// wouldTake reports whether a job takes this card though nobody has named it. Nearly every desktop has an integrated
// GPU, and a job that was written for CUDA would fail on its number where it could have used the CPU.
func wouldTake(j *job.Job, card Card) bool {
	forCUDA := slices.ContainsFunc(j.Steps, func(s job.Step) bool { return s.GPUCapability > 0 })
	return j.NeedsGPU() && (card.maker() == NVIDIA || j.TellsPrograms("opencl_device", "gpu_vendor") || (!card.Integrated && !forCUDA))
}

// withMaker turns a person's request into one for a maker's cards, by their numbers among that maker's.
func (r Request) withMaker(cards []Card, j *job.Job) (_ Request, note string, err error) {
	ofNVIDIA, first := len(ofMaker(cards, NVIDIA)), max(r.Device, 0)
	countsInList := ofNVIDIA > 0 && (r.Granted != "" || inheritedVisibility(r).Devices != nil)
	if !r.ofAnyMaker() || ofNVIDIA == len(cards) || countsInList || (r.Device < 0 && (r.OnlyIfGiven || !wouldTake(j, cards[0]))) {
		return r, "", nil
	}
	last := slices.Max(append([]int{first}, r.Devices...))
	if last >= len(cards) && j.Format == job.XML && ofNVIDIA == 0 { // the stock wrapper passes on any number
		return r, "", nil
	} else if last >= len(cards) {
		return r, "", fmt.Errorf("there is no GPU %d: the host has %d, numbered from 0; 'allot doctor' lists the cards", last, len(cards))
	}
	maker := cards[first].maker()
	amongOwn := func(number int) int { return len(ofMaker(cards[:number], maker)) }
	r.Vendor, r.Devices = vendorNamed(maker).name(), slices.Clone(r.Devices)
	for i, number := range r.Devices {
		if cards[number].maker() != maker {
			return r, "", fmt.Errorf("GPUs %d and %d are of different makers; give a task cards of one maker", first, number)
		}
		r.Devices[i] = amongOwn(number)
	}
	if own := amongOwn(first); own != first {
		r.Device, note = own, fmt.Sprintf(" (the host's GPU %d, counted among its %s cards)", first, maker)
	}
	return r, note, nil
}

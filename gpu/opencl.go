package gpu

import (
	"fmt"
	"runtime"
	"time"

	"allot/internal/drm"
)

// openCLVendor is a maker whose cards the client finds through OpenCL, which gives it no PCI address.
// They are never fenced, since programs go by the client's numbers there.
type openCLVendor struct {
	gpuType, word string
	sysfs         drm.Maker // empty if Allot cannot read its driver's files
	variables     []string
}

func (v openCLVendor) name() string  { return v.gpuType }
func (v openCLVendor) maker() string { return v.word }

// numberingVariables has CUDA's too, since HIP reads them.
func (v openCLVendor) numberingVariables() []string {
	return append([]string{visibleDevices, deviceOrder, "RUSTICL_ENABLE"}, v.variables...)
}

// hasReadings reports whether this system can say anything of a maker's cards.
func hasReadings(v vendor) bool {
	openCL, is := v.(openCLVendor)
	return !is || (openCL.sysfs != "" && runtime.GOOS == "linux")
}

func (v openCLVendor) watch(reply func(answer) (question, bool)) error {
	sampler := drm.NewSampler("/", v.sysfs)
	for q, more := (question{}), true; more; {
		a := v.answer(sampler.Sample(time.Now(), q.PIDs, q.Addresses))
		a.OnlyListed = q.PIDs == nil && q.Addresses == nil
		q, more = reply(a)
	}
	return nil
}

func (v openCLVendor) answer(readings []drm.Reading) answer {
	a := answer{Uses: map[string]use{}}
	for _, r := range readings {
		card := Card{
			Name: r.Name, UUID: "PCI-" + r.Address, PCIAddress: r.Address, Vendor: v.word, Integrated: r.Integrated,
			TotalMemory: r.Memory, FreeMemory: r.Free, FreeUnknown: !r.FreeKnown,
		}
		sample := Sample{Card: card, Utilization: r.Load, Watts: r.Watts, Celsius: r.Celsius, Processes: r.Held}
		own := use{InUse: r.InUse, Early: r.Early}
		if r.ShareKnown {
			own.Share = &r.Share
			if !r.LoadKnown { // the card is at least as busy as the task makes it
				sample.Utilization = r.Share
			}
		}
		a.Samples, a.Uses[card.UUID] = append(a.Samples, sample), own
	}
	return a
}

func (v openCLVendor) identify(cards []Card, device int, request Request) (Choice, error) {
	switch {
	case request.Recorded != nil:
		return matchRecord(cards, request.Recorded(), device), nil
	case request.Granted != "" && len(cards) > 1:
		return Choice{Card: common(cards), Doubt: "the batch system's numbers cannot be matched to the host's cards"}, nil
	case device >= len(cards):
		return Choice{}, fmt.Errorf("there is no GPU %d: the host has %d, numbered from 0", device, len(cards))
	}
	return Choice{Card: cards[device]}, nil
}

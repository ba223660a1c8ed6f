package gpu

import (
	"cmp"
	"slices"

	"allot/internal/drm"
)

// vendor is what differs between the makers of cards. To support another maker, implement this and add
// it to vendors.
type vendor interface {
	// name is the maker as the BOINC client's gpu_type spells it.
	name() string
	// maker is the maker as Card.Vendor spells it.
	maker() string
	// watch answers once at the start, and again for each question, until there are no more. It runs in a child process.
	watch(reply func(answer) (next question, more bool)) error
	// identify finds the card that a device number stands for, among the maker's cards.
	identify(cards []Card, device int, request Request) (Choice, error)
	// numberingVariables are all the variables that change how a program numbers the cards.
	numberingVariables() []string
}

// vendors lists the makers, in the order in which a person numbers their cards. The first is assumed where nobody names one.
var vendors = []vendor{
	nvidia{},
	openCLVendor{"ATI", AMD, drm.AMD, []string{"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}},
	openCLVendor{"intel_gpu", Intel, drm.Intel, []string{"ZE_AFFINITY_MASK", "ZE_ENABLE_PCI_ID_DEVICE_ORDER"}},
}

// vendorNamed returns the maker with that name in either spelling. Of any other, Allot knows only the client's records.
func vendorNamed(name string) vendor {
	name = cmp.Or(name, vendors[0].name())
	if i := slices.IndexFunc(vendors, func(v vendor) bool { return v.name() == name || v.maker() == name }); i >= 0 {
		return vendors[i]
	}
	return openCLVendor{gpuType: name, word: name}
}

func ofMaker(cards []Card, maker string) []Card {
	return filter(cards, func(c Card) bool { return c.maker() == maker })
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return !keep(one) })
}

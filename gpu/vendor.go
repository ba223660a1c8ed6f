package gpu

import "slices"

// vendor is what differs between the makers of cards. To support another maker, implement this and add
// it to vendors.
type vendor interface {
	// name is the maker as the BOINC client's gpu_type spells it.
	name() string
	// watch samples the maker's cards until take returns false. It runs in a child process.
	watch(take func([]Sample) (more bool)) error
	// identify finds the card that a device number stands for.
	identify(cards []Card, device int, request Request) (Choice, error)
	// numberingVariables are all the variables that change how a program numbers the cards.
	numberingVariables() []string
}

// vendors lists the makers. The first is assumed where nobody names one.
var vendors = []vendor{nvidia{}}

// vendorNamed returns the maker of that name, or else the first.
func vendorNamed(name string) (v vendor, known bool) {
	i := slices.IndexFunc(vendors, func(v vendor) bool { return v.name() == name })
	return vendors[max(i, 0)], i >= 0 || name == ""
}

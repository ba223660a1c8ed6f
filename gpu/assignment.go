package gpu

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"allot/internal/job"
)

// Request says which card a task was given.
type Request struct {
	Device int    // its number; negative if none was given
	Vendor string // as the client's gpu_type; empty if unknown
	// OnlyIfGiven says that a task with no Device must use no card. Otherwise it may take the first.
	OnlyIfGiven bool
	// Address returns the PCI address for one of the client's device numbers. It is nil if a person
	// chose the number.
	Address func(device, hostCards int) (address string, known bool)

	Granted, GrantedSource string // a batch system's list of cards, and the variable that held it
	Several                bool   // the task was given more than one card
	KeepNumbers            bool   // the program is passed a device number, so no card may be hidden from it
	OtherHost              bool   // the cards come from a host file, so this host's driver says nothing of them
}

// needsProbe is false for a task that may use no card, so that it does not wake the driver.
func (r Request) needsProbe() bool { return !r.OtherHost && (!r.OnlyIfGiven || r.Device >= 0) }

// Assignment is the task's card, and what its programs are told about it.
type Assignment struct {
	Card                         // zero if Allot cannot see it
	Given                   bool // by the client, the batch system or the user
	AppNumber, ClientNumber int  // as programs and as the client number it; negative with none
	Reason                  string

	vendor string
	fence  *string // the value that hides the other cards; nil to hide none
}

// InUse reports whether the task was given a card, or has taken one.
func (a Assignment) InUse() bool { return a.Given || (a.fence != nil && *a.fence != "") }

// Fence hides the other cards in a program's environment. It overrides the job's own choice of card,
// such as "${gpu}", unless that choice is to have none.
func (a Assignment) Fence(environment map[string]string) {
	v, _ := vendorNamed(a.vendor)
	if chosen, set := environment[v.fenceVariable()]; a.fence != nil && (!set || (chosen != "" && chosen != "-1")) {
		environment[v.fenceVariable()] = *a.fence
	}
}

// DependsOn reports whether the card's number is right only while programs inherit this variable.
func (a Assignment) DependsOn(variable string) bool {
	v, _ := vendorNamed(a.vendor)
	return slices.Contains(v.numberingVariables(), variable)
}

// assign chooses among the host's cards. problem says why the driver showed none, if it did not.
func assign(request Request, j *job.Job, cards []Card, problem string) (Assignment, error) {
	a := Assignment{Given: request.Device >= 0, AppNumber: request.Device, ClientNumber: request.Device, vendor: request.Vendor}
	needed := slices.ContainsFunc(j.Steps, func(step job.Step) bool { return step.GPUMemory > 0 || step.GPUCapability > 0 })
	mayFence := !request.Several && !request.KeepNumbers && !usesClientNumbers(j)
	v, known := vendorNamed(request.Vendor)
	switch {
	case request.OnlyIfGiven && !a.Given:
		a.Reason = "no GPU: the client assigned none"
		if mayFence {
			a.fence = new("")
		}
	case !known:
		a.Reason = fmt.Sprintf("GPU %d is of the type %s, which Allot passes on but does not watch", request.Device, request.Vendor)
	case len(cards) == 0 && problem != "" && !a.Given && !needed: // nobody wants a card, and the cause would read as an error
		a.Reason = "sees no GPU"
	case len(cards) == 0:
		a.Reason = "sees no GPU: " + cmp.Or(problem, "the host has none")
	default:
		choice, err := v.identify(cards, max(request.Device, 0), request)
		if err == nil {
			a.take(choice, mayFence && (a.Given || needed))
		} else if a.Given {
			return a, fmt.Errorf("%w; 'allot doctor' lists the cards", err)
		} else {
			a.Reason = "sees no GPU: " + err.Error()
		}
	}
	if request.Granted != "" {
		a.Reason += fmt.Sprintf(" (%s is %s)", request.GrantedSource, request.Granted)
	}
	return a, nil
}

func (a *Assignment) take(choice Choice, hideOthers bool) {
	number := max(a.ClientNumber, 0)
	a.Card, a.AppNumber, a.ClientNumber = choice.Card, number, number
	a.Reason = fmt.Sprintf("the card is GPU %d", number)
	if choice.Doubt != "" {
		a.Reason = fmt.Sprintf("GPU %d is passed on by its number alone: %s", number, choice.Doubt)
	} else if a.PCIAddress != "" {
		a.Reason += ", at " + a.PCIAddress
	}
	if choice.Fence != "" && hideOthers {
		a.fence, a.AppNumber = &choice.Fence, 0
		a.Reason += "; the app sees only this card"
	}
}

// usesClientNumbers reports whether a program may go by the client's device numbers, which hiding a
// card would change. A job.xml's app can read them from init_data.xml.
func usesClientNumbers(j *job.Job) bool {
	texts := fmt.Sprint(j.Env)
	for _, step := range j.Steps {
		texts += fmt.Sprint(step.Command, step.Env, step.Dir, step.Workers)
	}
	return j.Format == job.XML || strings.Contains(texts, "${boinc_gpu}")
}

package gpu

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"allot/internal/boinc"
	"allot/internal/job"
	"allot/internal/plural"
)

// Request says which cards a task was given.
type Request struct {
	Device  int    // the number of its card; negative if none was given
	Devices []int  // if it has several: all their numbers, with Device among them
	Vendor  string // as the client's gpu_type; empty if unknown
	// OnlyIfGiven says that a task with no Device must use no card. Otherwise it may take the first.
	OnlyIfGiven bool
	// Address returns the PCI address for one of the client's device numbers. It is nil if a person
	// chose the number.
	Address func(device, hostCards int) (address string, known bool)
	// Recorded returns what the client has recorded of its cards of this Vendor. It is nil if a person chose the number.
	Recorded func() []boinc.RecordedGPU

	// FromClient says that the numbers are the client's. Only then do the next two fields count.
	FromClient   bool
	OpenCLDevice int // the client's OpenCL index for Device; negative if it gave none
	PlanClass    string

	Granted, GrantedSource string // a batch system's list of cards, and the variable that held it
	Several                bool   // the task was given more than one card, even if only one was named
	KeepNumbers            bool   // the program is passed a device number, so no card may be hidden from it
	OtherHost              bool   // the cards come from a host file, so this host's driver says nothing of them
}

// needsProbe is false for a task that may use no card, so that it does not wake the driver.
func (r Request) needsProbe() bool { return !r.OtherHost && (!r.OnlyIfGiven || r.Device >= 0) }

// numbers lists the cards that were given.
func (r Request) numbers() []int {
	if len(r.Devices) == 0 && r.Device >= 0 {
		return []int{r.Device}
	}
	return r.Devices
}

// Assignment is the task's cards, and what its programs are told about them.
type Assignment struct {
	// Card is zero if Allot cannot see it. A step's needs hold for each of several cards, so then this is one that
	// is too old for the job, or else the one with the least memory.
	Card
	Given                   bool // by the client, the batch system or the user
	AppNumber, ClientNumber int  // as programs and as the client number it; negative with none
	Reason                  string
	Warnings                []string

	others       []Card // the rest of the task's cards
	vendor       string
	taken        bool  // no card was given, but the job needs one
	numbers      []int // of all its cards, with no fence
	openCLDevice int   // likewise

	// numbering is what CUDA must be told, so that the numbers lead to the task's cards with no fence.
	numbering     Visibility
	fence         *fence      // nil if there can be none
	fenced        bool        // the fence is in force
	checkPrograms bool        // a program may yet turn out to need the client's numbers
	cardReaders   []*job.Step // those that it has found
}

// InUse reports whether the task was given a card, or has taken one.
func (a Assignment) InUse() bool { return a.Given || a.taken }

// Cards returns all the task's cards that Allot can see. The first is Card, even if that is zero.
func (a Assignment) Cards() []Card { return append([]Card{a.Card}, a.others...) }

// For returns the assignment as the programs of one step see it.
func (a Assignment) For(step *job.Step) Assignment {
	if a.fence != nil && (step.GPUFence != job.FenceUnset || slices.Contains(a.cardReaders, step)) {
		a.fenced = step.GPUFence == job.FenceOn
		a.renumber()
	}
	return a
}

// Fence hides the other cards in a program's environment. The job's own choice, such as "${gpu}",
// can only pick among the task's cards, or none.
func (a Assignment) Fence(environment map[string]string) {
	if a.fenced {
		a.fence.apply(environment)
	} else {
		a.numbering.setDefaults(environment)
	}
}

// FillIn sets the values of the macros for cards.
func (a Assignment) FillIn(values *job.Values) {
	values.GPU, values.BoincGPU, values.OpenCLDevice, values.GPUs = a.AppNumber, a.ClientNumber, a.openCLDevice, a.numbers
	if a.hidesCards() {
		values.OpenCLDevice, values.GPUs = a.AppNumber, countFrom0(len(a.numbers))
	}
	if len(a.numbers) > 0 && a.vendor != "" {
		values.GPUVendor = vendorNamed(a.vendor).maker()
	}
}

// DependsOn reports whether the card's number is right only while programs inherit this variable.
func (a Assignment) DependsOn(variable string) bool {
	v := vendorNamed(a.vendor)
	return slices.Contains(v.numberingVariables(), variable)
}

// assign chooses among the host's cards. problem says why the driver showed none, if it did not.
func assign(request Request, j *job.Job, cards []Card, problem string) (Assignment, error) {
	a := Assignment{Given: request.Device >= 0, ClientNumber: request.Device, vendor: request.Vendor, numbers: request.numbers()}
	v := vendorNamed(request.Vendor)
	cards = ofMaker(cards, v.maker())
	switch {
	case request.OnlyIfGiven && !a.Given:
		a.Reason, a.fence = "no GPU: the client assigned none", &fence{}
	case len(cards) == 0 && problem != "" && !a.Given && !j.NeedsGPU(): // nobody wants a card, and the cause would read as an error
		a.Reason = "sees no GPU"
	case len(cards) == 0:
		a.Reason = "sees no GPU: " + cmp.Or(problem, "the host has none")
	default:
		if err := a.find(v, cards, request, j); err != nil && a.Given {
			return a, fmt.Errorf("%w; 'allot doctor' lists the cards", err)
		} else if err != nil {
			a.Reason = "sees no GPU: " + err.Error()
		}
	}
	if a.openCLDevice = a.ClientNumber; request.FromClient && a.Given && request.OpenCLDevice >= 0 {
		a.openCLDevice = request.OpenCLDevice
	}
	a.checkCount(request, j)
	a.decideFence(request, j)
	if request.Granted != "" {
		a.Reason += fmt.Sprintf(" (%s is %s)", request.GrantedSource, request.Granted)
	}
	return a, nil
}

// find identifies the cards that were given. A task that was given none takes the first, as many as its job needs.
func (a *Assignment) find(v vendor, cards []Card, request Request, j *job.Job) error {
	numbers := a.numbers
	if !a.Given {
		numbers = countFrom0(max(1, j.GPUs))
	}
	var choices []Choice
	for _, number := range numbers {
		choice, err := v.identify(cards, number, request)
		if err != nil && (a.Given || len(choices) == 0) {
			return err
		} else if err != nil {
			break
		}
		choices = append(choices, choice)
	}
	doubtTwins(choices)
	a.numbers, a.ClientNumber, a.taken = numbers[:len(choices)], max(a.ClientNumber, 0), !a.Given && j.NeedsGPU()
	a.take(choices, j)
	if a.Name != "" || a.UUID != "" || choices[0].Fence != "" {
		a.vendor = v.name()
	}
	if a.InUse() {
		a.fence = fenceAround(choices, a.numbers, len(cards), inheritedVisibility(request).Devices)
	}
	if a.InUse() && v.maker() == NVIDIA {
		a.numbering = numberingFor(request, j, cards)
	}
	return nil
}

// doubtTwins withdraws the choices if two numbers have led to one card.
func doubtTwins(choices []Choice) {
	for i, choice := range choices {
		if choice.Card.UUID != "" && slices.ContainsFunc(choices[:i], func(other Choice) bool { return other.Card.UUID == choice.Card.UUID }) {
			for j := range choices {
				choices[j] = Choice{Doubt: "the cards cannot be told apart"}
			}
			return
		}
	}
}

func (a *Assignment) take(choices []Choice, j *job.Job) {
	var seen []Card
	var addresses []string
	var doubt string
	for _, choice := range choices {
		if doubt = cmp.Or(doubt, choice.Doubt); choice.Card != (Card{}) {
			seen = append(seen, choice.Card)
		}
		if choice.Card.PCIAddress != "" {
			addresses = append(addresses, choice.Card.PCIAddress)
		}
	}
	if len(seen) > 0 {
		i := weakest(seen, j)
		a.Card, a.others = seen[i], slices.Concat(seen[:i], seen[i+1:])
	}
	named, doubted := "the card is GPU %s", "GPU %s is passed on by its number alone: %s"
	if len(choices) > 1 {
		named, doubted = "the cards are GPUs %s", "GPUs %s are passed on by their numbers alone: %s"
	}
	numbers := strings.Trim(strings.ReplaceAll(fmt.Sprint(a.numbers), " ", ", "), "[]")
	if doubt != "" {
		a.Reason = fmt.Sprintf(doubted, numbers, doubt)
	} else if a.Reason = fmt.Sprintf(named, numbers); len(addresses) == len(choices) {
		a.Reason += ", at " + strings.Join(addresses, ", ")
	}
}

// weakest returns the index of the card that is the likeliest to miss a step's needs.
func weakest(cards []Card, j *job.Job) int {
	tooOld := func(c Card) bool {
		return c.Capability > 0 && slices.ContainsFunc(j.Steps, func(s job.Step) bool { return s.GPUCapability > c.Capability })
	}
	if i := slices.IndexFunc(cards, tooOld); i >= 0 {
		return i
	}
	return slices.Index(cards, slices.MinFunc(cards, func(a, b Card) int { return cmp.Compare(a.TotalMemory, b.TotalMemory) }))
}

// checkCount warns of a task that knows of fewer cards than it should.
func (a *Assignment) checkCount(request Request, j *job.Job) {
	switch have := len(a.numbers); {
	case request.Several && have == 1:
		a.fence = nil // it would hide the others
		a.Warnings = []string{"the task has more than one GPU, but the client has named only GPU " + strconv.Itoa(a.ClientNumber) +
			"; it names them all to a version whose api_version is below 7.5, which 'allot release' declares for a job with gpus = 2 or more"}
	case have < j.GPUs && j.GPUs > 1:
		remedy := "name each with --device N"
		if request.FromClient {
			remedy = fmt.Sprintf("set gpu_usage or ngpus to %d", j.GPUs)
		} else if !a.Given || request.Granted != "" {
			remedy = "run it where it gets that many"
		}
		a.Warnings = []string{fmt.Sprintf("the job needs %s, and the task has %d; %s", plural.Of(j.GPUs, "GPU"), have, remedy)}
	}
}

func countFrom0(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

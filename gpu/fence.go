package gpu

import (
	"cmp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"allot/internal/job"
)

// noCards hides every card. An empty value would too, but Windows drops a variable that has one.
const noCards = "-1"

// fence is the CUDA_VISIBLE_DEVICES that shows a program the task's cards and no others.
type fence struct {
	entries   []string // by the numbers that programs then see; none if the task has no card
	inherited *string  // Allot's own value of the variable; nil if it has none
	// needless says that programs inherit just these cards, so the variable is left as it is. Some programs,
	// such as PyTorch 1.13, fail on a UUID there.
	needless bool
}

// fenceAround returns the fence for the cards that the numbers stand for, or nil if there can be none.
func fenceAround(choices []Choice, numbers []int, hostCards int, inherited *string) *fence {
	f := &fence{inherited: inherited}
	for _, choice := range choices {
		if choice.Fence == "" {
			return nil
		}
		f.entries = append(f.entries, choice.Fence)
	}
	var visible []string
	if inherited != nil {
		visible = Visibility{Devices: inherited}.entries()
	} else if !slices.ContainsFunc(choices, func(c Choice) bool { return c.Doubt != "" }) { // a card in doubt may be a MIG instance, which needs its entry
		for number := range hostCards {
			visible = append(visible, strconv.Itoa(number))
		}
	}
	if len(visible) == len(numbers) && slices.Max(numbers) < len(visible) {
		f.entries, f.needless = visible, true
	}
	return f
}

// apply sets the variable. A value of the job's own may narrow the fence, but never leads outside it.
func (f *fence) apply(environment map[string]string) {
	value, isSet := environment[visibleDevices]
	isInherited := f.inherited != nil && value == *f.inherited
	switch {
	case len(f.entries) == 0, isSet && value == "" && runtime.GOOS == "windows":
		environment[visibleDevices] = noCards
	case isSet && (value == "" || value == noCards):
	case f.needless && (isInherited || !isSet && f.inherited == nil):
	case isSet && !isInherited:
		environment[visibleDevices] = strings.Join(f.chosenBy(value), ",")
	default:
		environment[visibleDevices] = strings.Join(f.entries, ",")
	}
}

// chosenBy returns the entries that a list of numbers, such as "${worker}" gives, stands for. Any other list gets them all.
func (f *fence) chosenBy(list string) (chosen []string) {
	for word := range strings.SplitSeq(list, ",") {
		number, err := strconv.Atoi(strings.TrimSpace(word))
		if err != nil || number < 0 || number >= len(f.entries) || slices.Contains(chosen, f.entries[number]) {
			return f.entries
		}
		chosen = append(chosen, f.entries[number])
	}
	return chosen
}

func (a Assignment) hidesCards() bool { return a.fenced && !a.fence.needless }

// renumber gives the card the number that it has with or without the fence.
func (a *Assignment) renumber() {
	if a.AppNumber = a.ClientNumber; a.hidesCards() {
		a.AppNumber = slices.Index(a.numbers, a.ClientNumber)
	}
}

// decideFence puts the fence in force, unless it might hide the card that a program is told to use.
func (a *Assignment) decideFence(request Request, j *job.Job) {
	hides := a.fence != nil && !a.fence.needless && len(a.numbers) > 0
	whyNot := fenceForbiddenBy(request, j)
	if whyNot != "" {
		a.fence = nil
	}
	whyNot = cmp.Or(whyNot, fenceLiftedBy(request, j))
	a.fenced = a.fence != nil && whyNot == ""
	a.renumber()
	if !hides {
		return
	}
	if !a.fenced {
		a.Reason += "; the app sees every card, since " + whyNot
	} else if len(a.numbers) == 1 {
		a.Reason += "; the app sees only this card"
	} else {
		a.Reason += "; the app sees only these cards"
	}
	if a.fence != nil && slices.ContainsFunc(j.Steps, func(s job.Step) bool { return a.For(&s).fenced != a.fenced }) {
		a.Reason += ", unless a step sets gpu_fence"
	}
	renumbered := a.AppNumber != a.ClientNumber || a.AppNumber != a.openCLDevice
	if a.checkPrograms = a.fenced && renumbered && request.FromClient && j.GPUFence == job.FenceUnset; a.checkPrograms {
		a.Reason += "; before the first step, the fence is lifted for any step that is found to read its card from init_data.xml"
	}
}

// fenceForbiddenBy names what hands a program the client's number for its card. A fence would hide that card.
func fenceForbiddenBy(request Request, j *job.Job) string {
	switch {
	case j.TellsPrograms("boinc_gpu"):
		return "the job uses the client's number for the card"
	case request.KeepNumbers:
		return "a program is passed --device"
	}
	return ""
}

// fenceLiftedBy names the reason to have no fence, except in a step that asks for one.
func fenceLiftedBy(request Request, j *job.Job) string {
	switch {
	case j.Format == job.XML:
		return "a job.xml runs as under the stock wrapper"
	case j.GPUFence == job.FenceOff:
		return "the job has gpu_fence = false"
	case j.GPUFence == job.FenceOn || !request.FromClient || request.Device < 0:
	// NVIDIA's OpenCL obeys CUDA_VISIBLE_DEVICES too, so the client's index would lead nowhere.
	case j.TellsPrograms("opencl_device"):
		return "the job uses ${opencl_device}"
	// The client too knows an OpenCL class by its name. With no fence, ${gpu} would be CUDA's number, which need not be OpenCL's.
	case strings.Contains(request.PlanClass, "opencl") && !j.TellsPrograms("gpu", "gpus"):
		return "its plan class is for OpenCL"
	}
	return ""
}

// CheckPrograms lifts the fence for the steps whose programs read the client's number for themselves. The others keep
// it, since they may take the first card that they see. Call it until it returns true. find returns their indexes. It runs
// at most once, on another goroutine, and only if the fence changes the number.
func (m *Monitor) CheckPrograms(j *job.Job, find func() (steps []int)) (done bool) {
	if !m.assignment.checkPrograms {
		return true
	}
	if !m.search.Busy() {
		m.search.Start(find)
	}
	steps, done := m.search.Take()
	m.assignment.checkPrograms = !done
	for _, step := range steps {
		m.assignment.cardReaders = append(m.assignment.cardReaders, &j.Steps[step])
		m.log.Info().Msgf("%s may read its card from init_data.xml, so it sees every card after all; gpu_fence = true would keep the fence", j.StepLabel(step))
	}
	return done
}

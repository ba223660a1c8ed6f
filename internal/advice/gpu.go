package advice

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"allot/gpu"
	"allot/internal/plural"
	"allot/internal/size"
)

// Beyond this many tasks on a card, switching between them costs more than measured use can show.
const mostPerCard = 4

func (a *Advice) fitGPUs(m Machine, share bool) {
	perTask := max(1, a.Need.GPUs)
	a.GPUs, m.GPUs = float64(perTask), a.cardsOfApp(m.GPUs)
	cards, smallest := 0, uint64(math.MaxUint64)
	for i, card := range m.GPUs {
		if card.TotalMemory != 0 && card.TotalMemory < a.Need.GPUMemory {
			a.warn("GPU %d (%s) has %s and the task needs %s; keep the app off it with <exclude_gpu> in cc_config.xml",
				i, card.Name, size.Format(card.TotalMemory), size.Format(a.Need.GPUMemory))
			continue
		}
		cards, smallest = cards+1, min(smallest, card.TotalMemory)
	}
	switch {
	case len(m.GPUs) == 0:
		a.say("gpu_usage %d: no card is seen here, so the client alone holds the tasks to one for each card", perTask)
	case cards == 0:
		a.Fits = false
		a.say("gpu_usage %d: no card has the %s that a task needs", perTask, size.Format(a.Need.GPUMemory))
		a.lower(0, ByGPU)
	case perTask > 1:
		a.Fits = a.Fits && cards >= perTask
		a.say("the GPUs allow %s: %s, at %d each", plural.Of(cards/perTask, "task"), plural.Of(cards, "card"), perTask)
		a.say("gpu_usage %d: a task takes that many cards, and shares none", perTask)
		a.lower(cards/perTask, ByGPU)
	default:
		perCard, why := 1, "sharing was not asked for"
		if share {
			perCard, why = a.sharers(cards, smallest)
		}
		a.GPUs = math.Floor(100/float64(perCard)) / 100 // down, so that the shares fit in one card
		a.say("the GPUs allow %s: %s, with %d on each", plural.Of(cards*perCard, "task"), plural.Of(cards, "card"), perCard)
		a.say("gpu_usage %s: %s", number(a.GPUs), why)
		a.lower(cards*perCard, ByGPU)
	}
}

// classWords are what the client and the server look for in a plan class's name, in this order.
var classWords = [][2]string{{"cuda", gpu.NVIDIA}, {"nvidia", gpu.NVIDIA}, {"intel_gpu", gpu.Intel}, {"ati", gpu.AMD}, {"amd", gpu.AMD}}

// cardsOfApp returns the cards that the app can run on, since a version is for one maker's.
func (a *Advice) cardsOfApp(all []gpu.Card) []gpu.Card {
	if len(all) == 0 {
		return nil
	}
	maker := all[0].Vendor
	named := slices.IndexFunc(classWords, func(w [2]string) bool { return strings.Contains(a.Need.PlanClass, w[0]) })
	if named >= 0 {
		maker = classWords[named][1]
	}
	maker = cmp.Or(maker, gpu.NVIDIA)
	cards := slices.DeleteFunc(slices.Clone(all), func(c gpu.Card) bool { return cmp.Or(c.Vendor, gpu.NVIDIA) != maker })
	if named < 0 && len(cards) < len(all) {
		a.say("only the %s cards count: the plan class names no maker", maker)
	}
	// Unless it is told to use all cards, the client takes only a maker's best.
	if discrete := slices.DeleteFunc(slices.Clone(cards), func(c gpu.Card) bool { return c.Integrated }); len(discrete) > 0 {
		return discrete
	}
	return cards
}

// sharers returns how many tasks go on one card.
func (a *Advice) sharers(cards int, cardMemory uint64) (int, string) {
	need := a.Need
	if !(need.GPUUse > 0) || need.GPUMemory == 0 || cardMemory == 0 {
		return 1, "no sharing until a finished task has measured its use of the card; then tune the project's directory"
	}
	// The client fills one card before it takes the next, so needless sharing would leave cards idle.
	wanted := (a.MaxConcurrent + cards - 1) / cards
	if wanted == 1 {
		return 1, "no sharing, as there is a card for each task that the CPUs and memory allow"
	}
	n := max(1, min(wanted, int(min(1/need.GPUUse, mostPerCard)), tasksIn(cardMemory, need.GPUMemory)))
	use := fmt.Sprintf("a task keeps its card %.0f%% busy and takes %s of its %s", 100*need.GPUUse, size.Format(need.GPUMemory), size.Format(cardMemory))
	if n == 1 {
		return 1, "no sharing, as " + use
	}
	return n, use
}

package admit

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"allot/gpu"
	"allot/internal/job"
	"allot/internal/ledger"
	"allot/internal/notice"
	"allot/internal/size"
)

// A desktop may hold up to a third of a card, and at most this much. More is taken for a game or the like.
const mostForDesktop = 2_000_000_000

// memoryShortage says what keeps a task that needs at least this much from starting, if anything does.
func (f Facts) memoryShortage(least ledger.Amount, free freeMemory) Shortage {
	needs := "Waiting for memory: this task needs " + size.Format(least.RAM)
	switch bounds, flag := f.Terms.Memory, f.Terms.Wording.Flag("memory"); {
	case bounds.ByVolunteer > 0 && least.RAM > bounds.ByVolunteer:
		return lasting(RAM, true, fmt.Sprintf("%s, and %s allows %s", needs, flag, size.Format(bounds.ByVolunteer)),
			fmt.Sprintf("Raise %s to %.0fMB%s", flag, math.Ceil(float64(least.RAM)/1e6), notice.InAppConfig(f.Terms.Name.App)))
	case bounds.Shared && least.RAM > bounds.SharedAtMost:
		return lasting(RAM, true, fmt.Sprintf("%s, and BOINC may use %s", needs, size.Format(bounds.SharedAtMost)),
			fmt.Sprintf(`Raise "Use at most ... %% of memory" to %.0f in the computing preferences`, f.percentOfRAM(least.RAM)))
	case least.RAM > free.atMost:
		problem, blocked := fmt.Sprintf("%s, and %s is free", needs, size.Format(free.atMost)), least.RAM > free.ifAllEnded
		remedy := f.fewerTasks(least.RAM - free.atMost)
		if blocked {
			remedy = fmt.Sprintf("Close other programs to free %s more", size.Format(least.RAM-free.ifAllEnded))
		}
		return Shortage{Of: RAM, Blocked: blocked, Message: notice.Line(problem, f.Terms.Wording.MemoryRemedy), Notice: notice.Line(problem, remedy)}
	case least.GPU == 0 || f.Holding != nil: // no grant changes what a task needs of its card
		return Shortage{}
	}
	for _, card := range claimedCards(f.Job, f.Card) {
		if short := f.cardShortage(card, least.GPU); short.Of != Nothing {
			return short
		}
	}
	return Shortage{}
}

// claimedCards returns the cards on which the task claims memory, and never none. A job that does not
// ask for several may use just one of those that it was given.
func claimedCards(j *job.Job, given gpu.Assignment) []gpu.Card {
	if j.GPUs > 1 {
		return given.Cards()
	}
	return []gpu.Card{given.Card}
}

func lasting(of Resource, blocked bool, problem, remedy string) Shortage {
	text := notice.Line(problem, remedy)
	return Shortage{Of: of, Lasting: true, Blocked: blocked, Message: text, Notice: text}
}

// percentOfRAM uses the same figure for the host's RAM that the client applies its percentages to.
func (f Facts) percentOfRAM(need uint64) float64 {
	ram := float64(f.Terms.Memory.Ceiling)
	if share := max(f.Terms.Preferences.BusyMemory, f.Terms.Preferences.IdleMemory); share > 0 {
		ram = float64(f.Terms.Memory.SharedAtMost) / share
	}
	return min(100, math.Floor(100*float64(need)/ram)+1)
}

// fewerTasks advises the client to start no more of the app's tasks than run now. If other apps have
// all the memory, that would not help.
func (f Facts) fewerTasks(missing uint64) string {
	running := 0
	for _, e := range f.Others {
		if e.State != ledger.Waiting && e.App == f.Terms.Name.App {
			running++
		}
	}
	if running == 0 {
		return fmt.Sprintf("Suspend other tasks, to free %s more", size.Format(missing))
	}
	return fmt.Sprintf("Set max_concurrent to %d%s", running, notice.InAppConfig(f.Terms.Name.App))
}

// cardShortage treats gpu_memory as the size that the card must have. So a task that shares its card only with the
// desktop starts even if less than that is free. Tasks that share a card with each other wait for one another.
func (f Facts) cardShortage(card gpu.Card, need uint64) Shortage {
	if card.TotalMemory == 0 || (card.FreeUnknown && card.UUID == "") {
		return Shortage{}
	}
	pool := ledger.Pool{Free: card.FreeMemory, Share: func(e ledger.Entry) (claim, used uint64) {
		switch {
		case e.GPU == card.UUID:
			return e.Claim.GPU, e.Used.GPU
		case slices.Contains(e.MoreGPUs, card.UUID):
			return e.Claim.GPU, 0
		}
		return 0, 0
	}}
	if card.FreeUnknown { // then only what Allot's tasks use of it is known
		pool.Free = card.TotalMemory - min(card.TotalMemory, ledger.Pool{Share: pool.Share}.Capacity(f.Others))
	}
	free, capacity, total := pool.Room(f.Others, f.WaitingSince), pool.Capacity(f.Others), card.TotalMemory
	sharers := slices.DeleteFunc(slices.Clone(f.Others), func(e ledger.Entry) bool {
		claim, used := pool.Share(e)
		return claim+used == 0 || (e.State == ledger.Waiting && (e.Blocked || !e.WaitingSince.Before(f.WaitingSince)))
	})
	enoughAlone := min(need, total-min(total/3, mostForDesktop))
	if need <= free || (len(sharers) == 0 && enoughAlone <= free) {
		return Shortage{}
	}
	problem := fmt.Sprintf("Waiting for GPU memory: this task needs %s, and %s is free on the %s", size.Format(need), size.Format(free), notice.Name(card.Name))
	running := len(slices.DeleteFunc(sharers, func(e ledger.Entry) bool { return e.State == ledger.Waiting }))
	remedy := fmt.Sprintf("Set gpu_usage to %g%s", math.Floor(100/float64(max(1, running)))/100, notice.InAppConfig(f.Terms.Name.App))
	blocked := enoughAlone > capacity
	if blocked {
		remedy = fmt.Sprintf("Close other programs that use the card, to free %s more", size.Format(enoughAlone-capacity))
	}
	return Shortage{
		Of: GPUMemory, Blocked: blocked, Notice: notice.Line(problem, remedy),
		Message: notice.Line(problem, "Close other programs that use the card, or run fewer tasks on it"),
	}
}

// wrongCard is the shortage of a task whose saved work needs another of the host's cards.
func (f Facts) wrongCard() Shortage {
	return lasting(Card, false, "Waiting for another GPU: this task has saved work, but cannot continue on the "+notice.Name(f.Card.Name),
		fmt.Sprintf("Add an exclude_gpu entry with device_num %d for %s to cc_config.xml", f.Card.ClientNumber, cmp.Or(notice.Name(f.Terms.Name.App), "this app")))
}

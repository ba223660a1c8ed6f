package topology

import (
	"cmp"
	"slices"
)

// Choose returns count of the host's CPUs, or all if it has fewer. They begin with kept, which the task
// has already. others says how many other tasks are pinned to each CPU.
//
// In this order it prefers a CPU that no task has, a core that nobody shares, one NUMA node, and one
// kind of core. Between equal choices it takes the faster kind, and then the emptier node.
func Choose(host []CPU, others map[int]int, kept []int, count int) (ids []int) {
	chosen, left := splitOff(host, kept)
	if count = min(count, len(host)); len(chosen) < count {
		better, equal := leastShared(left, chosen, others, count-len(chosen))
		chosen = append(chosen, better...)
		chosen = append(chosen, closest(equal, chosen, tasksByNode(host, others), count-len(chosen))...)
	}
	for _, cpu := range chosen[:count] {
		ids = append(ids, cpu.ID)
	}
	return ids
}

// splitOff returns the host's CPUs that have these ids, in that order, and the rest.
func splitOff(host []CPU, ids []int) (named, rest []CPU) {
	rest = slices.Clone(host)
	for _, id := range ids {
		if i := slices.IndexFunc(rest, func(cpu CPU) bool { return cpu.ID == id }); i >= 0 {
			named = append(named, rest[i])
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return named, rest
}

// leastShared returns the CPUs that any best choice of count must have, and the equally good ones from
// which the rest must come.
func leastShared(cpus, own []CPU, others map[int]int, count int) (better, equal []CPU) {
	othersOnCore, ownOnCore := map[int]int{}, map[int]int{}
	for _, cpu := range slices.Concat(cpus, own) {
		othersOnCore[cpu.Core] += others[cpu.ID]
	}
	for _, cpu := range own {
		ownOnCore[cpu.Core]++
	}
	// A core's threads are taken from the emptiest on, so each would share it with those before it.
	// Of two cores that are as full, a task takes the one that it has to itself.
	cpus = sortedBy(cpus, func(cpu CPU) rank { return rank{others[cpu.ID]} })
	sharing := make(map[int]rank, len(cpus))
	for _, cpu := range cpus {
		sharing[cpu.ID] = rank{others[cpu.ID], othersOnCore[cpu.Core] + ownOnCore[cpu.Core], othersOnCore[cpu.Core]}
		ownOnCore[cpu.Core]++
	}
	cpus = sortedBy(cpus, func(cpu CPU) rank { return sharing[cpu.ID] })
	worst := sharing[cpus[count-1].ID]
	for _, cpu := range cpus {
		if order := sharing[cpu.ID].compare(worst); order < 0 {
			better = append(better, cpu)
		} else if order == 0 {
			equal = append(equal, cpu)
		}
	}
	return better, equal
}

// closest returns the count CPUs that leave a task on the fewest nodes and kinds, together with its own.
// It tries each node and kind as the one to fill first.
func closest(cpus, own []CPU, tasksOnNode map[int]int, count int) (best []CPU) {
	room, isOwnNode := map[int]int{}, map[int]bool{}
	for _, cpu := range cpus {
		room[cpu.Node]++
	}
	for _, cpu := range own {
		isOwnNode[cpu.Node] = true
	}
	var lowest rank
	tried := map[[2]int]bool{}
	for _, home := range cpus {
		if tried[[2]int{home.Node, home.Kind}] {
			continue
		}
		tried[[2]int{home.Node, home.Kind}] = true
		choice := sortedBy(cpus, func(cpu CPU) rank {
			otherKind := oneIf(cpu.Kind != home.Kind)
			if isOwnNode[cpu.Node] {
				return rank{0, otherKind, cpu.Kind}
			}
			return rank{1 + oneIf(cpu.Node != home.Node), -room[cpu.Node], cpu.Node, otherKind, cpu.Kind}
		})[:count]
		if r := spread(slices.Concat(own, choice), tasksOnNode); best == nil || r.compare(lowest) < 0 {
			best, lowest = choice, r
		}
	}
	return best
}

// spread ranks a task's CPUs by their nodes, their kinds, their slowness, and the other tasks on their nodes.
func spread(cpus []CPU, tasksOnNode map[int]int) rank {
	nodes, kinds, slowness, neighbours := map[int]bool{}, map[int]bool{}, 0, 0
	for _, cpu := range cpus {
		nodes[cpu.Node], kinds[cpu.Kind] = true, true
		slowness += cpu.Kind
	}
	for node := range nodes {
		neighbours += tasksOnNode[node]
	}
	return rank{len(nodes), len(kinds), slowness, neighbours}
}

func tasksByNode(host []CPU, others map[int]int) map[int]int {
	tasks := map[int]int{}
	for _, cpu := range host {
		tasks[cpu.Node] += others[cpu.ID]
	}
	return tasks
}

// rank lists what speaks against a choice, the worst first. The lower rank is the better.
type rank [5]int

func (r rank) compare(other rank) int { return slices.Compare(r[:], other[:]) }

// sortedBy returns the CPUs by rank, and then by number. It ranks each only once.
func sortedBy(cpus []CPU, rankOf func(CPU) rank) []CPU {
	ranks, order := make([]rank, len(cpus)), make([]int, len(cpus))
	for i, cpu := range cpus {
		ranks[i], order[i] = rankOf(cpu), i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(ranks[a].compare(ranks[b]), cpus[a].ID-cpus[b].ID) })
	sorted := make([]CPU, len(cpus))
	for i, from := range order {
		sorted[i] = cpus[from]
	}
	return sorted
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

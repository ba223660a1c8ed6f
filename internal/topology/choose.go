package topology

import "slices"

// Choose returns count of the host's CPUs, or all if it has fewer. They begin with kept, which the task
// has already. others says how many other tasks are pinned to each CPU.
//
// In this order it prefers a CPU that no task has, a core that nobody shares, one NUMA node, and one
// kind of core. Between equal choices it takes the faster kind, and then the emptier node.
func Choose(host []CPU, others map[int]int, kept []int, count int) []int {
	var best []int
	var lowest []int
	for _, home := range homes(host) {
		chosen, total := chooseAround(home, host, others, kept, count)
		rank := append(total[:], home.kind, tasksOnNode(home.node, host, others))
		if best == nil || slices.Compare(rank, lowest) < 0 {
			best, lowest = chosen, rank
		}
	}
	return best
}

// home is the node and the kind of core on which a task would rather have all its CPUs.
type home struct{ node, kind int }

func homes(host []CPU) (all []home) {
	for _, cpu := range host {
		if h := (home{cpu.Node, cpu.Kind}); !slices.Contains(all, h) {
			all = append(all, h)
		}
	}
	return all
}

// cost lists what speaks against a CPU, the worst first: the tasks on it, the tasks on its core, and
// whether it is outside the home's node and kind.
type cost [4]int

func chooseAround(h home, host []CPU, others map[int]int, kept []int, count int) (chosen []int, total cost) {
	onCore, left := map[int]int{}, slices.Clone(host)
	for _, cpu := range host {
		onCore[cpu.Core] += others[cpu.ID]
	}
	costOf := func(cpu CPU) cost {
		return cost{others[cpu.ID], onCore[cpu.Core], differs(cpu.Node, h.node), differs(cpu.Kind, h.kind)}
	}
	take := func(cpu CPU) {
		for i, part := range costOf(cpu) {
			total[i] += part
		}
		onCore[cpu.Core]++
		chosen, left = append(chosen, cpu.ID), slices.DeleteFunc(left, func(c CPU) bool { return c == cpu })
	}
	for _, id := range kept {
		if i := slices.IndexFunc(left, func(c CPU) bool { return c.ID == id }); i >= 0 && len(chosen) < count {
			take(left[i])
		}
	}
	for len(chosen) < count && len(left) > 0 {
		take(slices.MinFunc(left, func(a, b CPU) int {
			costA, costB := costOf(a), costOf(b)
			return slices.Compare(costA[:], costB[:])
		}))
	}
	return chosen, total
}

func differs(a, b int) int {
	if a != b {
		return 1
	}
	return 0
}

func tasksOnNode(node int, host []CPU, others map[int]int) (tasks int) {
	for _, cpu := range host {
		if cpu.Node == node {
			tasks += others[cpu.ID]
		}
	}
	return tasks
}

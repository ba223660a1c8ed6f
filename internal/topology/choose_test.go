package topology

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTasksThatStartInTurn(t *testing.T) {
	for _, c := range []struct {
		why, machine string
		want         []string // each task asks for as many as it is to get
	}{
		{"tasks take whole cores, on the emptier node", "xeon", []string{"0-3", "8-11", "4", "12"}},
		{"a whole core comes before one node", "xeon", []string{"0-9"}},
		{"a task doubles up on its own cores", "xeon", []string{"0-3", "4-15,20-21"}},
		{"a task goes to the node that has room for it", "epyc", []string{"0-1", "6-11", "12-16"}},
		{"a task too large for one node takes the fewest", "epyc", []string{"0-2", "6-8", "12-14", "18-29"}},
		{"large cores, then small ones, then second threads", "hybrid", []string{"0,2,4,6", "8", "10", "12-19", "1"}},
		{"one kind comes before the fastest", "hybrid", []string{"12-18"}},
		{"a task that must mix kinds takes every large core", "hybrid", []string{"0,2,4,6,8,10,12-17"}},
		{"the fastest core, whatever its number", "phone", []string{"7", "3-4", "0-2"}},
		{"a task that must mix kinds avoids the slowest", "phone", []string{"3-7"}},
		{"slightly different cores are one kind", "gb10", []string{"5-9,15-19", "0-4,10-14"}},
		{"four threads of a core fill evenly", "power9", []string{"0,4,8,12", "88,92,96,100", "1,5,9,13", "89,93"}},
		{"cores that have lost a thread are whole", "offlines", []string{"0-1,3-4,6-7,10", "8"}},
		{"a full host is shared evenly", "arm2", []string{"0", "1", "0", "1", "0-1"}},
	} {
		t.Run(c.machine+": "+c.why, func(t *testing.T) {
			host, others := machines[c.machine].cpus(), map[int]int{}
			for i, want := range c.want {
				chosen := Choose(host, others, nil, len(ParseList(want)))
				if got := FormatList(chosen); got != want {
					t.Fatalf("task %d gets %s, want %s", i+1, got, want)
				}
				for _, id := range chosen {
					others[id]++
				}
			}
		})
	}
}

func TestAResizedTaskStaysWhereItIs(t *testing.T) {
	for _, c := range []struct {
		why, machine string
		kept, want   []int
	}{
		{"it grows on its node", "xeon", []int{25}, []int{25, 8, 10}},
		{"it grows on its kind", "hybrid", []int{15}, []int{15, 12}},
		{"it gives up its last", "xeon", []int{9, 3, 1}, []int{9, 3}},
		{"it replaces a CPU that is offline", "offlines", []int{2, 9}, []int{9, 0}},
	} {
		if got := Choose(machines[c.machine].cpus(), nil, c.kept, len(c.want)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.why, got, c.want)
		}
	}
}

func TestThereMayBeNothingToChoose(t *testing.T) {
	if got := append(Choose(nil, nil, []int{0}, 2), Choose(machines["xeon"].cpus(), nil, []int{0}, 0)...); len(got) > 0 {
		t.Errorf("got %v", got)
	}
}

// Tasks start and end at random on each machine, and now and then on a random part of it, as in a cpuset.
func TestNoTaskSharesWhileThereIsRoom(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(machines)) {
		whole := machines[name].cpus()
		for seed := range uint64(30) {
			random := rand.New(rand.NewPCG(seed, 0))
			host := slices.DeleteFunc(slices.Clone(whole), func(CPU) bool { return seed%3 == 0 && random.IntN(4) == 0 })
			var tasks [6][]int
			for range 30 {
				next, others := random.IntN(len(tasks)), map[int]int{}
				tasks[next] = nil
				for _, id := range slices.Concat(tasks[:]...) {
					others[id]++
				}
				count := 1 + random.IntN(1+len(host)>>random.IntN(5))
				tasks[next] = Choose(host, others, nil, count)
				if fault := faultOf(tasks[next], host, others, count); fault != "" {
					t.Fatalf("%s, seed %d: asked for %d beside %v, the choice %v %s", name, seed, count, others, tasks[next], fault)
				}
			}
		}
	}
}

func faultOf(chosen []int, host []CPU, others map[int]int, count int) string {
	var taken, left []CPU
	onCore := map[int]int{}
	for _, cpu := range host {
		if onCore[cpu.Core] += others[cpu.ID]; slices.Contains(chosen, cpu.ID) {
			taken = append(taken, cpu)
		} else {
			left = append(left, cpu)
		}
	}
	if len(taken) != len(chosen) || len(taken) != min(count, len(host)) {
		return "is not that many CPUs of the host"
	}
	freeCores, seen := map[[2]int]int{}, map[int]bool{} // by node and kind
	for _, cpu := range host {
		if onCore[cpu.Core] == 0 && !seen[cpu.Core] {
			seen[cpu.Core] = true
			freeCores[[2]int{cpu.Node, cpu.Kind}]++
		}
	}
	fitsOne := slices.ContainsFunc(slices.Collect(maps.Values(freeCores)), func(free int) bool { return free >= count })
	for _, cpu := range taken {
		onCore[cpu.Core]++
	}
	for _, cpu := range taken {
		if fitsOne && (cpu.Node != taken[0].Node || cpu.Kind != taken[0].Kind) {
			return "mixes nodes or kinds needlessly"
		}
		for _, spare := range left {
			if others[cpu.ID] > others[spare.ID] {
				return "leaves a CPU that has fewer tasks"
			} else if onCore[cpu.Core] > 1 && onCore[spare.Core] == 0 {
				return "shares a core while another is free"
			}
		}
	}
	return ""
}

// Choose runs in the task's loop. Half of this host is the most that has a choice among all cores.
func BenchmarkChooseAmong1024(b *testing.B) {
	host := make([]CPU, 1024)
	for id := range host {
		host[id] = CPU{ID: id, Core: id % 512, Node: id % 512 / 8}
	}
	for b.Loop() {
		Choose(host, map[int]int{3: 1}, nil, 500)
	}
}

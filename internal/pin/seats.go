package pin

import (
	"cmp"
	"time"

	"allot/internal/topology"
)

// A seat is a lock that every task on the host can see, whoever runs it. It says that a task is pinned
// to a CPU, and the system drops it when the task's Allot dies.
type seat struct{ cpu, number int }

// seatsPerCPU bounds the search. More tasks than this can share a CPU, but do not see each other.
const seatsPerCPU = 8

// A task waits this long for another to choose. One whose turn does not end may have been stopped.
const defaultPatience = 200 * time.Millisecond

// seats are one task's CPUs.
type seats struct {
	patience time.Duration // 0 is the default
	locks    seatLocks
	host     []topology.CPU
	cpus     []int
}

// resize keeps the first of the task's CPUs, and takes or gives up others until it has count.
func (s *seats) resize(count int) {
	// Tasks that start together would choose alike, so they take turns.
	for deadline := time.Now().Add(cmp.Or(s.patience, defaultPatience)); !s.locks.takeTurn() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	defer s.locks.endTurn()
	s.locks.releaseAll()
	others := map[int]int{}
	for _, cpu := range s.host {
		others[cpu.ID] = len(s.takenSeats(cpu.ID))
	}
	s.cpus = topology.Choose(s.host, others, s.cpus, count)
	s.occupy()
}

func (s *seats) takenSeats(cpu int) (taken map[int]bool) {
	taken = map[int]bool{}
	for number := range seatsPerCPU {
		if s.locks.heldByOther(seat{cpu, number}) {
			taken[number] = true
		}
	}
	return taken
}

// occupy takes the first free seat on each of the task's CPUs.
func (s *seats) occupy() {
	for _, cpu := range s.cpus {
		taken, number := s.takenSeats(cpu), 0
		for taken[number] && number < seatsPerCPU-1 {
			number++
		}
		s.locks.take(seat{cpu, number})
	}
}

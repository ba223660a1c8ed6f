package faults

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"allot/internal/testkit"
)

var (
	sampleSize = flag.Int("writes", 12, "at how many of Allot's writes a fault strikes; 0 is all of them")
	seed       = flag.Uint64("seed", 1, "picks those writes, and at which of them the outer process dies too")
)

// A fault runs the full job, strikes at one write and checks the outcome. It returns the writes that came.
type fault func(s slot, at write) []write

// atEveryWrite lists the writes of one run of the full job, and then runs a test for each.
func atEveryWrite(t *testing.T, run fault) {
	s := newSlot(t)
	s.writeFullJob()
	task, stop := s.startTraced(func(*testkit.Task, write) {})
	s.expectSuccess(task)
	writes := stop()
	s.checkFullJob(task)
	for _, want := range []string{"rename allot_state.json", "write allot_units.log", "rename trickle_up.xml", "rename boinc_finish_called", "rename result.zip"} {
		if !slices.ContainsFunc(writes, func(w write) bool { return strings.HasPrefix(w.String(), want) }) {
			t.Fatalf("the tracer saw no %s among %v", want, writes)
		}
	}

	var moved atomic.Int32
	sample := sampleOf(writes)
	t.Cleanup(func() {
		t.Logf("a run makes %d writes; of %d faults, %d had to be aimed again", len(writes), len(sample), moved.Load())
	})
	for _, at := range sample {
		t.Run(at.String(), func(t *testing.T) {
			t.Parallel()
			if strike(t, run, at) != at {
				moved.Add(1)
			}
		})
	}
}

// strike fails unless the fault strikes, and returns where it did. Timers make the number of writes
// differ from run to run, so a fault whose write does not come is aimed at one that did.
func strike(t *testing.T, run fault, at write) write {
	const mostMisses = 5
	var missed []write
	for {
		came := run(slot{testkit.NewSlot(t, testkit.Signals), t}, at)
		if slices.Contains(came, at) {
			return at
		}
		missed = append(missed, at)
		came = slices.DeleteFunc(came, func(w write) bool { return slices.Contains(missed, w) })
		if len(missed) > mostMisses || len(came) == 0 {
			t.Fatalf("the fault never struck: none of %v came", missed)
		}
		at = substitute(at, came, len(missed))
		t.Logf("%v did not come; aiming at %v", missed[len(missed)-1], at)
	}
}

// substitute picks a write of the same kind as one that was missed, and an earlier one with each miss.
// If the run had none of that kind, it picks the first write of some other kind.
func substitute(missed write, came []write, misses int) write {
	same := slices.DeleteFunc(slices.Clone(came), func(w write) bool { return w.call != missed.call || w.file != missed.file })
	if len(same) > 0 {
		return same[(len(same)-1)/misses]
	}
	return slices.MinFunc(came, func(a, b write) int {
		return cmp.Or(a.nth-b.nth, cmp.Compare(a.lot()^missed.lot(), b.lot()^missed.lot()))
	})
}

// lot is a write's random number. It does not depend on what else a run wrote, so a seed picks alike on any host.
func (w write) lot() uint64 {
	sum := sha256.Sum256(fmt.Append(nil, *seed, " ", w))
	return binary.BigEndian.Uint64(sum[:])
}

// sampleOf leaves out the high counts. A slow run has many of those from its timers, which a faster one never reaches.
func sampleOf(writes []write) []write {
	if *sampleSize == 0 {
		return writes
	}
	const highest = 8
	sample := slices.DeleteFunc(slices.Clone(writes), func(w write) bool { return w.nth > highest })
	slices.SortFunc(sample, func(a, b write) int { return cmp.Compare(a.lot(), b.lot()) })
	return sample[:min(*sampleSize, len(sample))]
}

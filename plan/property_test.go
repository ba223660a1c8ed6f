package plan

import (
	"testing"

	"pgregory.net/rapid"

	"allot/internal/job"
	"allot/internal/testkit/seeded"
)

// example is a one-step job and a grant, with CPUs in hundredths so that a test can use integers.
type example struct {
	job                    *job.Job
	grant                  Grant
	cpus, stepCPU, unitCPU int
}

func drawExample(t *rapid.T) example {
	between := func(name string, least, most int) int { return rapid.IntRange(least, most).Draw(t, name) }
	e := example{cpus: between("cpus", 1, 4000), stepCPU: between("stepCPU", 0, 200), unitCPU: between("unitCPU", 1, 200)}
	w := &job.Workers{
		Units: between("units", 1, 64), Packed: rapid.Bool().Draw(t, "packed"),
		CPU: float64(e.unitCPU) / 100, Memory: uint64(between("workerMB", 0, 500)) * 1e6,
	}
	w.Max = between("max", 1, w.Units)
	w.Min = between("min", 1, w.Max)
	if w.Even = rapid.Bool().Draw(t, "even"); w.Fewest() > w.Max {
		w.Even = false
	}
	e.job = &job.Job{
		Steps:  []job.Step{{Command: []job.Text{"a"}, CPU: float64(e.stepCPU) / 100, Memory: uint64(between("stepMB", 0, 2000)) * 1e6, Workers: w}},
		Credit: &job.Credit{Work: float64(between("work", 1, 1e9)), PerUnit: float64(between("perUnit", 1, 1e4)) / 1e4},
	}
	e.grant = Grant{CPUs: float64(e.cpus) / 100, Memory: uint64(20_000-between("takenMB", 0, 19_999)) * 1e6}
	return e
}

// The reference tries every count, in integers.
func TestCountIsTheLargestAllowed(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		e := drawExample(t)
		s, want := e.job.Steps[0], 0
		w := s.Workers
		for n := w.Min; n <= w.Max; n++ {
			fed := e.stepCPU+n*e.unitCPU <= e.cpus
			if w.Packed {
				fed = (n-1)*100 < e.cpus
			}
			if (!w.Even || w.Units%n == 0) && s.Memory+uint64(n)*w.Memory <= e.grant.Memory && (fed || want == 0) {
				want = n
			}
		}
		p := Make(e.job, e.grant)
		if got := p.Steps[0]; p.Fits != (want > 0) || p.Fits && (got.Workers != want || got.Memory > e.grant.Memory) {
			t.Fatalf("got %+v; want %d workers", got, want)
		}
	})
}

func TestMoreResourcesNeverMeanFewerWorkersOrOtherCredit(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		e := drawExample(t)
		more := e.grant
		more.CPUs += rapid.Float64Range(0, 8).Draw(t, "moreCPUs")
		more.Memory += rapid.Uint64Range(0, 8e9).Draw(t, "moreMemory")
		before, after := Make(e.job, e.grant), Make(e.job, more)
		if after.Steps[0].Workers < before.Steps[0].Workers || before.Fits && !after.Fits || after.Credit != before.Credit {
			t.Fatalf("%+v became %+v", before, after)
		}
	})
}

func TestTwiceTheWorkEarnsTwiceTheCredit(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		e := drawExample(t)
		once := Make(e.job, e.grant).Credit
		e.job.Credit.Work *= 2
		if twice := Make(e.job, e.grant).Credit; once <= 0 || twice != 2*once {
			t.Fatalf("%v became %v", once, twice)
		}
	})
}

func TestTheAdvisedGrantIsEnough(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		e := drawExample(t)
		e.job.Steps[0].Workers.Packed = false
		e.grant.CPUs = Make(e.job, e.grant).Steps[0].CPUNeed
		advised := Make(e.job, e.grant)
		e.grant.CPUs = 1e6
		if most := Make(e.job, e.grant).Steps[0].Workers; advised.Steps[0].Workers != most || len(advised.Warnings) > 0 {
			t.Fatalf("got %+v; want %d workers and no warning", advised, most)
		}
	})
}

func TestSharesCoverEachUnitOnce(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		units, workers := rapid.IntRange(0, job.MaxUnits).Draw(t, "units"), rapid.IntRange(1, 200).Draw(t, "workers")
		next := 0
		for i := range workers {
			first, count := Share(units, workers, i)
			if first != next || count < units/workers || count > units/workers+1 {
				t.Fatalf("worker %d has %d units from %d; want them from %d", i, count, first, next)
			}
			next += count
		}
		if next != units {
			t.Fatalf("%d units were shared", next)
		}
	})
}

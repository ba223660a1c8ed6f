package campaign

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"

	"allot/internal/testkit"
)

var (
	runs      = flag.Int("runs", 32, "how many seeds to run")
	firstSeed = flag.Int("seed", 0, "the first seed")
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "16") // a task mostly waits
	flag.DurationVar(&testkit.Patience, "patience", testkit.Patience, "how long a wait lasts before it counts as a hang")
	os.Exit(m.Run())
}

// Each block of seeds shares a few jobs, so that the unbroken runs cost little.
const seedsInBlock, jobsInBlock = 400, 16

// reference is a job with the result of its unbroken run.
type reference struct {
	once            sync.Once
	job             job
	downloads       map[string]string
	unbroken        result
	skipped, failed bool
}

func (ref *reference) prepare(t *testing.T, number int) {
	ref.once.Do(func() {
		ref.job = newJob(number)
		t.Run("unbroken", func(t *testing.T) {
			defer func() { ref.skipped, ref.failed = t.Skipped(), t.Failed() }()
			ref.downloads = ref.job.downloads(t)
			ref.unbroken = play(t, ref.job, ref.downloads, scenario{Backend: testkit.Signals, Grant: 1}, nil)
			_, err := judge(ref.unbroken, ref.unbroken)
			testkit.Check(t, err)
			if len(ref.unbroken.outputs) == 0 || ref.unbroken.credit == 0 || ref.job.trickles != (len(ref.unbroken.trickles) > 0) {
				t.Errorf("the unbroken run lacks outputs, credit or trickles: %+v", ref.unbroken)
			}
		})
	})
	if ref.skipped {
		t.Skip("this host cannot run the job")
	}
	if ref.failed {
		t.Fatalf("the unbroken run of %+v has failed", ref.job)
	}
}

const missedSeeds = "seeds in which no fault struck"

// tally counts by name. Its lines can be added up over batches.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (c *tally) add(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[name]++
}

func (c *tally) print() {
	for _, name := range slices.Sorted(maps.Keys(c.counts)) {
		fmt.Printf("tally\t%s\t%d\n", name, c.counts[name])
	}
}

func (c *tally) addRun(j job, s scenario, struck []kind, outcome string) {
	if len(struck) == 0 {
		c.add(missedSeeds)
		return
	}
	c.add("runs")
	c.add("back end: " + string(s.Backend))
	c.add("outcome: " + outcome)
	for _, feature := range j.features() {
		c.add("feature: " + feature)
	}
	for _, k := range struck {
		c.add("faults")
		c.add("fault: " + string(k))
	}
}

func TestCampaign(t *testing.T) {
	counts := tally{counts: map[string]int{}}
	t.Cleanup(func() {
		counts.print()
		// Faults are aimed, so only those at the very end of a task can miss.
		if missed := counts.counts[missedSeeds]; missed > 2+counts.counts["runs"]/4 {
			t.Errorf("no fault struck in %d seeds", missed)
		}
	})
	references := map[int]*reference{}
	for seed := *firstSeed; seed < *firstSeed+*runs; seed++ {
		number := seed/seedsInBlock*jobsInBlock + seed%jobsInBlock
		if references[number] == nil {
			references[number] = new(reference)
		}
		ref := references[number]
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			ref.prepare(t, number)
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			s := newScenario(random, ref.job)
			t.Logf("%+v\n%+v", ref.job, s)
			got := play(t, ref.job, ref.downloads, s, random)
			outcome, err := judge(got, ref.unbroken)
			if t.Logf("%q struck. %s", got.struck, got.message); err != nil {
				t.Error(err)
			}
			if !t.Failed() {
				counts.addRun(ref.job, s, got.struck, outcome)
			}
		})
	}
}

package campaign

import (
	"math/rand/v2"
	"slices"
	"time"

	"allot/internal/testkit"
)

// A kind of fault, by its name in the tally.
type kind string

const (
	quit       kind = "quit"
	terminate  kind = "SIGTERM to Allot"
	shutDown   kind = "SIGTERM to every process"
	killOuter  kind = "SIGKILL to the outer process"
	killInner  kind = "SIGKILL to the inner process"
	killBoth   kind = "SIGKILL to both processes"
	killClient kind = "dead client"

	killProgram kind = "SIGKILL to a step, worker or setup"
	suspend     kind = "suspend"
	regrant     kind = "grant changed in a run"

	regrantStopped    kind = "grant changed between runs"
	damagedCheckpoint kind = "damaged checkpoint"
	damagedArchive    kind = "damaged archive"
	damagedImage      kind = "damaged image"
	damagedCache      kind = "damaged cache" // the tally adds what was damaged, and how
)

func (k kind) endsRun() bool { return k != killProgram && k != suspend && k != regrant }

// An aim says when a fault comes.
type aim string

const (
	atGate    aim = "while a program waits at the point"
	afterGate aim = "just after the point"
	atStart   aim = "just after the run's first line of log"
	atEnd     aim = "just after the last point"
)

// fault is one blow to a running task.
type fault struct {
	Kind         kind
	Aim          aim
	Point        int
	Delay        time.Duration // after what the aim waits for
	AfterTrickle bool          // at the point, the blow first waits until some credit has been paid
	Suspended    bool          // the task is suspended first
	Hasty        bool          // the next run starts without waiting for this one's processes to end
	Then         kind          // what happens before the next run, if anything
}

// scenario is all that a seed fixes. The same generator later picks the details, such as which byte to damage.
type scenario struct {
	Backend testkit.Backend
	Grant   float64
	Before  kind // what happens before the first run, if anything
	Faults  []fault
}

var grants = []float64{0.5, 1, 2, 3}

func newScenario(random *rand.Rand, j job) scenario {
	s := scenario{Backend: testkit.Signals, Grant: oneOf(random, grants...)}
	if backend := oneOf(random, testkit.Cgroup1, testkit.Cgroup2); oneIn(random, 5) && backend.Available() {
		s.Backend = backend
	}
	cached := j.image || j.archive == "cache"
	count := oneOf(random, 1, 1, 2, 2, 3)
	switch roll := random.IntN(20); {
	case roll == 0 && j.archive != "":
		s.Before, count = damagedArchive, 0
	case roll == 1 && j.image:
		s.Before, count = damagedImage, 0
	case roll >= 15 && cached:
		s.Before, count = damagedCache, random.IntN(2)
	}

	// No kind comes twice, so one retry is enough for a unit that is killed.
	kinds := []kind{quit, terminate, shutDown, killOuter, killInner, killBoth, killProgram, suspend, regrant}
	random.Shuffle(len(kinds), func(a, b int) { kinds[a], kinds[b] = kinds[b], kinds[a] })
	if oneIn(random, 16) {
		kinds[0] = killClient // only as the first, since such a client must start the run
	}
	points := random.Perm(j.lastPoint() + 1)[:count]
	slices.Sort(points)
	between := []kind{"", "", regrantStopped}
	if cached {
		between = append(between, damagedCache)
	}
	if j.has("solver") {
		between = append(between, damagedCheckpoint)
	}
	for i, point := range points {
		f := fault{Kind: kinds[i], Aim: atGate, Point: point, Delay: time.Duration(random.IntN(3000)) * time.Microsecond}
		f.AfterTrickle = j.trickles && point > 1 && oneIn(random, 2)
		if f.Kind.endsRun() {
			f.Aim = oneOf(random, atGate, atGate, afterGate, afterGate, afterGate, atStart, atEnd)
			if f.Aim == atEnd && (i < count-1 || f.Kind == killClient) || f.Aim == atStart && i > 0 && !kinds[i-1].endsRun() {
				f.Aim = afterGate
			}
			if f.Aim == atStart || f.Aim == atEnd {
				f.Delay *= 5 // unpacking and zipping take longer than a round or a unit
			}
			if f.Aim != atEnd {
				f.Suspended, f.Hasty, f.Then = f.Aim != atStart && oneIn(random, 6), oneIn(random, 2), oneOf(random, between...)
			}
		}
		s.Faults = append(s.Faults, f)
	}
	return s
}

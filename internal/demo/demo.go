// Package demo is a small reinforcement-learning app, built in so that the demo needs only the binary.
// A trainer and its environment processes learn which arm of a bandit pays best.
package demo

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"

	"allot/internal/plural"
	"allot/plan"
)

// Job is the demo's job.toml. Its parameter "allot" must be set to this program.
//
//go:embed job.toml
var Job string

const arms, pullsPerRound = 8, 100_000

type perArm [arms]float64

var payoffs = perArm{0.2, 0.5, 0.1, 0.65, 0.3, 0.8, 0.4, 0.6}

// order asks a worker to play one round in each of its environments.
type order struct {
	Round, First, Count int
	Policy              perArm
}

// tally holds whole numbers, so its sums do not depend on how the environments are packed.
type tally struct{ Pulls, Wins perArm }

// Collect is a worker: it answers orders until its input ends.
func Collect(in io.Reader, out io.Writer) error {
	for orders := json.NewDecoder(in); orders.More(); {
		var o order
		if err := orders.Decode(&o); err != nil {
			return err
		}
		var t tally
		for environment := o.First; environment < o.First+o.Count; environment++ {
			t.play(o.Policy, rand.New(rand.NewPCG(uint64(environment), uint64(o.Round))))
		}
		if err := json.NewEncoder(out).Encode(t); err != nil {
			return err
		}
	}
	return nil
}

func (t *tally) play(policy perArm, random *rand.Rand) {
	for range pullsPerRound {
		arm := 0
		for draw := random.Float64() - policy[0]; draw > 0 && arm < arms-1; draw -= policy[arm] {
			arm++
		}
		t.Pulls[arm]++
		if random.Float64() < payoffs[arm] {
			t.Wins[arm]++
		}
	}
}

type worker struct {
	orders  io.WriteCloser
	tallies *json.Decoder
	command *exec.Cmd
}

func startWorker(argv []string) (w worker, err error) {
	w.command = exec.Command(argv[0], argv[1:]...)
	w.command.Stderr = os.Stderr
	if w.orders, err = w.command.StdinPipe(); err != nil {
		return w, err
	}
	answers, err := w.command.StdoutPipe()
	if err != nil {
		return w, err
	}
	w.tallies = json.NewDecoder(bufio.NewReader(answers))
	return w, w.command.Start()
}

// Train starts workers with workerArgv, and alternates between collecting and learning.
func Train(workerArgv []string, workers, environments, rounds int, progressFile string) error {
	pool := make([]worker, workers)
	for i := range pool {
		var err error
		if pool[i], err = startWorker(workerArgv); err != nil {
			return err
		}
		defer func() { pool[i].orders.Close(); _ = pool[i].command.Wait() }()
	}
	var preferences perArm
	for round := range rounds {
		total, err := collect(pool, environments, order{Round: round, Policy: softmax(preferences)})
		if err != nil {
			return err
		}
		for arm := range preferences {
			preferences[arm] += total.Wins[arm] / max(total.Pulls[arm], 1) / 2
		}
		if err := os.WriteFile(progressFile, fmt.Appendf(nil, "%d/%d\n", round+1, rounds), 0o666); err != nil {
			return err
		}
	}
	policy := softmax(preferences)
	best := slices.Index(policy[:], slices.Max(policy[:]))
	fmt.Fprintf(os.Stderr, "demo: %s in %s learned to pull arm %d with probability %.6f\n",
		plural.Of(environments, "environment"), plural.Of(workers, "process"), best, policy[best])
	return nil
}

func collect(pool []worker, environments int, o order) (total tally, err error) {
	for i, w := range pool {
		o.First, o.Count = plan.Share(environments, len(pool), i)
		if err := json.NewEncoder(w.orders).Encode(o); err != nil {
			return total, err
		}
	}
	for _, w := range pool {
		var t tally
		if err := w.tallies.Decode(&t); err != nil {
			return total, err
		}
		for arm := range arms {
			total.Pulls[arm] += t.Pulls[arm]
			total.Wins[arm] += t.Wins[arm]
		}
	}
	return total, nil
}

func softmax(preferences perArm) (policy perArm) {
	top, sum := slices.Max(preferences[:]), 0.0
	for arm, preference := range preferences {
		policy[arm] = math.Exp(preference - top)
		sum += policy[arm]
	}
	for arm := range policy {
		policy[arm] /= sum
	}
	return policy
}

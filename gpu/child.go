package gpu

import (
	"bufio"
	"encoding/json"
	"os"
	"time"

	"allot/internal/proc"
)

// childRole is argv[0] of the copy of Allot that talks to a driver. A broken driver can hang or crash
// its caller, so the task's own process never does.
const childRole = "allot:gpu"

// answer is one look at a maker's cards, or why none is seen.
type answer struct {
	Samples []Sample
	Problem string
}

func (a answer) cards() (cards []Card) {
	for _, sample := range a.Samples {
		cards = append(cards, sample.Card)
	}
	return cards
}

// RunChild does the work of the process that a Monitor starts, if args are those of one. It answers
// once at the start, and again for each byte of input.
func RunChild(args []string) (isChild bool, err error) {
	if args[0] != childRole {
		return false, nil
	}
	v, _ := vendorNamed(args[len(args)-1])
	answers, questions := json.NewEncoder(os.Stdout), bufio.NewReader(os.Stdin)
	err = v.watch(func(samples []Sample) bool {
		if answers.Encode(answer{Samples: samples}) != nil {
			return false
		}
		_, err := questions.ReadByte()
		return err == nil
	})
	if err != nil {
		return true, answers.Encode(answer{Problem: err.Error()})
	}
	return true, nil
}

// child is the task's side of that process. It starts with one question open.
type child struct {
	answers   chan answer // an answer with a Problem is the last
	questions *os.File
	stop      func()

	asking            bool
	askedAt, polledAt time.Time
	waited            time.Duration // for the open question
}

// startChild calls wake when the first answer is there.
func startChild(v vendor, wake func()) *child {
	now := time.Now()
	c := &child{answers: make(chan answer, 2), stop: func() {}, asking: true, askedAt: now, polledAt: now}
	source, err := c.start(v)
	if err != nil {
		c.answers <- answer{Problem: "cannot ask the driver: " + err.Error()}
		return c
	}
	go func() {
		defer source.Close()
		for decoder, first := json.NewDecoder(source), true; ; first = false {
			var next answer
			if decoder.Decode(&next) != nil {
				next.Problem = "the driver crashed when it was asked"
			}
			if c.answers <- next; first {
				wake()
			}
			if next.Problem != "" {
				return
			}
		}
	}()
	return c
}

func (c *child) start(v vendor) (answers *os.File, err error) {
	spec := proc.Self(childRole, v.name())
	spec.Stderr = nil
	if spec.Stdin, c.questions, err = os.Pipe(); err != nil {
		return nil, err
	}
	defer spec.Stdin.Close()
	if answers, spec.Stdout, err = os.Pipe(); err != nil {
		return nil, err
	}
	defer spec.Stdout.Close()
	kill, err := proc.StartBeside(spec)
	if err == nil {
		c.stop = func() { kill(); c.questions.Close() }
	}
	return answers, err
}

func (c *child) ask() {
	_, _ = c.questions.Write([]byte{'\n'}) // if the child has died, its last answer says so
	c.asking, c.askedAt, c.waited = true, time.Now(), 0
}

// poll returns an answer if there is one. Once a question has been open for too long, the answer says so.
func (c *child) poll(patience time.Duration) (a answer, answered bool) {
	select {
	case a = <-c.answers:
		c.asking = false
		return a, true
	default:
	}
	// A longer gap means that Allot was stopped or the host slept, which says nothing about the driver.
	const longestGap = 1500 * time.Millisecond
	if now := time.Now(); c.asking {
		c.waited, c.polledAt = c.waited+min(now.Sub(c.polledAt), longestGap), now
	}
	if c.waited > patience {
		return answer{Problem: "the driver does not answer"}, true
	}
	return answer{}, false
}

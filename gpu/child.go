package gpu

import (
	"encoding/json"
	"os"
	"time"

	"allot/internal/proc"
)

// childRole is argv[0] of the copy of Allot that talks to a driver. A broken driver can hang or crash
// its caller, so the task's own process never does.
const childRole = "allot:gpu"

// question asks for another look. NVIDIA's driver needs no details, as it tells of every card and process.
type question struct {
	PIDs      []int    `json:",omitempty"` // the task's processes
	Addresses []string `json:",omitempty"` // of the task's cards, where they are known
}

// mostPIDs keeps a question within what a pipe holds, so that asking never blocks.
const mostPIDs = 4096

// answer is one look at a maker's cards, or why none is seen.
type answer struct {
	Samples []Sample
	Problem string

	OnlyListed bool           // no sensor was read
	Uses       map[string]use `json:",omitempty"` // by UUID; none from NVIDIA's driver
}

// use is what the processes of a question do on one card.
type use struct {
	InUse bool     // they have done more than open it
	Share *float64 // their part of the card's time; nil if the driver does not tell
	Early bool     // the card's load and power will need a second look
}

func (a answer) cards() (cards []Card) {
	for _, sample := range a.Samples {
		cards = append(cards, sample.Card)
	}
	return cards
}

// RunChild does the work of the process that a Monitor starts, if args are those of one. It answers
// once at the start, and again for each question in its input.
func RunChild(args []string) (isChild bool, err error) {
	if args[0] != childRole {
		return false, nil
	}
	answers, questions := json.NewEncoder(os.Stdout), json.NewDecoder(os.Stdin)
	reply := func(a answer) (next question, more bool) {
		more = answers.Encode(a) == nil && questions.Decode(&next) == nil
		return next, more
	}
	if name := args[len(args)-1]; name == everyMaker {
		listEveryMaker(reply)
	} else if err := vendorNamed(name).watch(reply); err != nil {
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
func startChild(vendorName string, wake func()) *child {
	now := time.Now()
	c := &child{answers: make(chan answer, 2), stop: func() {}, asking: true, askedAt: now, polledAt: now}
	source, err := c.start(vendorName)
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

func (c *child) start(vendorName string) (answers *os.File, err error) {
	spec := proc.Self(childRole, vendorName)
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

func (c *child) ask(q question) {
	q.PIDs = q.PIDs[:min(len(q.PIDs), mostPIDs)]
	_ = json.NewEncoder(c.questions).Encode(q) // if the child has died, its last answer says so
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

package output

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"allot/internal/plural"
)

// ErrAnsweredFailed is the failure of a unit whose worker has said so.
var ErrAnsweredFailed = errors.New(`its worker answered "allot failed"`)

// How a persistent worker can break the protocol. The texts follow the worker's name.
var (
	errAnsweredUnread = errors.New("answered before it had read its unit; it must read one line from standard input for each answer")
	errAnsweredTwice  = errors.New("answered twice for one unit")
	errAnsweredIdle   = errors.New("answered while it had no unit")
	// ErrOutOfStep says that some unit has counted as done before all of its output had come.
	ErrOutOfStep = errors.New("printed more output and another answer after it had answered for a unit, so that unit's " +
		"output is not whole; it must answer once for each unit, when all of the output is printed")
)

// Feed is Allot's end of a persistent worker's streams. It hands the worker its units, and a goroutine
// sorts what comes back into each unit's output and its answer. One goroutine must make all calls.
type Feed struct {
	// Stdin, Stdout and Stderr are for the worker, until Start. Stderr is nil unless each unit has a file for it.
	Stdin, Stdout, Stderr *os.File

	input, source *os.File
	passOn        *os.File // takes all of stdout if the units have no files for it
	stdout        outlet
	stderr        *unitErrors // may be nil
	wake          func()

	// Only the goroutine uses these: whether the last answer made a unit count as done, and whether
	// output for a file has followed that.
	lastWasDone, printedSinceDone bool

	mutex   sync.Mutex
	hasUnit bool
	news    News
}

// News is what a worker has done.
type News struct {
	Answered bool  // since the last look
	Failure  error // why the answered unit has failed, if it has
	Breach   error // how it broke the protocol; no later answer counts
	Glued    bool  // its last line ends in an answer's words, and is no answer
	Deaf     bool  // it had closed its standard input when it was given a unit
	Mute     bool  // it has closed its standard output
	Drained  bool  // its streams have ended, and all that came through them is written
}

// NewFeed makes the pipes. passOn may be nil; the feed closes it unless it is Allot's own stdout.
// wake is called when there is news.
func NewFeed(passOn *os.File, errorsByUnit bool, wake func()) (*Feed, error) {
	f := &Feed{passOn: passOn, wake: wake}
	var err error
	if f.Stdin, f.input, err = os.Pipe(); err == nil {
		f.source, f.Stdout, err = os.Pipe()
	}
	if err == nil && errorsByUnit {
		f.stderr, err = newUnitErrors()
		f.Stderr = f.stderr.sink
	}
	if err != nil {
		f.Start()
		f.Close()
		return nil, err
	}
	return f, nil
}

// Start begins to read. Call it once the worker has its streams, or has failed to start.
func (f *Feed) Start() {
	f.Stdin.Close()
	f.Stdout.Close()
	if f.stderr != nil {
		go f.stderr.read()
	}
	go f.read()
}

// Give sends a unit's line to a worker that has no unit. The feed closes the unit's files, which are nil
// for a stream that does not go by unit.
func (f *Feed) Give(line string, stdout, stderr io.WriteCloser) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if stdout != nil {
		f.stdout.begin(stdout)
	}
	if stderr != nil {
		f.stderr.begin(stderr)
	}
	f.hasUnit, f.news.Deaf = true, send(f.input, line+"\n") != nil
}

// EndInput tells the worker that no more units will come.
func (f *Feed) EndInput() { f.input.Close() }

// Unread reports whether the worker is known not to have read its last unit.
func (f *Feed) Unread() bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.unread()
}

func (f *Feed) unread() bool { return f.news.Deaf || holdsText(f.input) }

// TakeNews returns the worker's state. It gives each answer once.
func (f *Feed) TakeNews() News {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	news := f.news
	f.news.Answered, f.news.Failure = false, nil
	return news
}

// Close stops reading, and closes the files of a unit that has no answer. It returns a message for each
// stream with output that came after the last unit. The messages follow the worker's name.
func (f *Feed) Close() (losses []string) {
	f.input.Close()
	outlets := []*outlet{&f.stdout}
	go f.source.Close() // on Windows this can wait for a read
	if f.stderr != nil {
		outlets = append(outlets, &f.stderr.outlet)
		go f.stderr.source.Close()
	}
	for _, o := range outlets {
		if size, end := o.unclaimed(); size > 0 {
			losses = append(losses, fmt.Sprintf("printed %s after its last unit, which no file takes, ending with %q", plural.Of(size, "byte"), end))
		}
		_ = o.end() // the unit does not count anyway
	}
	return losses
}

func (f *Feed) update(change func()) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	change()
}

func (f *Feed) read() {
	var scanner answerScanner
	reader := pipeReader{source: f.source}
	for {
		text, ok := reader.next()
		if !ok {
			f.write(text)
			break
		}
		for {
			output, found, rest := scanner.cut(text)
			f.write(output)
			if text = rest; found == noAnswer {
				break
			}
			_, another, _ := new(answerScanner).cut(rest)
			f.takeAnswer(found, another != noAnswer)
			reader.smallReads = 0
		}
		reader.keep(text)
		f.update(func() { f.news.Glued = scanner.glued })
	}
	if f.passOn != os.Stdout {
		f.passOn.Close()
	}
	f.update(func() { f.news.Mute = true })
	if f.stderr != nil {
		f.wake()
		f.stderr.awaitEnd()
	}
	f.update(func() { f.news.Drained = true })
	f.wake()
}

func (f *Feed) write(text []byte) {
	if f.passOn == nil {
		f.printedSinceDone = f.printedSinceDone || (f.lastWasDone && len(text) > 0)
		f.stdout.write(text)
	} else if len(text) > 0 {
		if _, err := f.passOn.Write(text); err != nil {
			f.stdout.fail(err)
		}
	}
}

func (f *Feed) takeAnswer(found answer, repeated bool) {
	defer f.wake()
	if !f.accept(repeated) {
		return
	}
	failure := f.stdout.end()
	if f.stderr != nil {
		failure = cmp.Or(failure, f.stderr.endUnit())
	}
	if failure != nil {
		failure = fmt.Errorf("cannot write its output: %w", failure)
	} else if found == answeredFailed {
		failure = ErrAnsweredFailed
	}
	f.lastWasDone, f.printedSinceDone = failure == nil, false
	f.update(func() { f.news.Answered, f.news.Failure = true, failure })
}

// accept reports whether an answer can be the one for the worker's unit. A false one would have a unit
// count as done that never ran.
func (f *Feed) accept(repeated bool) bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	switch surplus := !f.hasUnit || f.unread(); {
	case f.news.Breach != nil:
	case surplus && f.printedSinceDone:
		f.news.Breach = ErrOutOfStep
	case !f.hasUnit:
		f.news.Breach = errAnsweredIdle
	case surplus:
		f.news.Breach = errAnsweredUnread
	case repeated:
		f.news.Breach = errAnsweredTwice
	}
	f.hasUnit = false
	return f.news.Breach == nil
}

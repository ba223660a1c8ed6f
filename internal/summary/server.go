package summary

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"allot/internal/report"
)

// serverRecord is what the project's server says of a result, as far as the input gives it.
type serverRecord struct {
	state, outcome, exitStatus, validateState code

	archiveKey string       // its id and name, if it comes from an archive
	workunit   *assimilated // set if it stands for a workunit in an assimilator's folder
}

// code is a number from the server's table of results.
type code struct {
	value int
	given bool
}

func (c code) is(values ...int) bool { return c.given && slices.Contains(values, c.value) }

// parseCode returns a code that is not given for a text that is no whole number.
func parseCode(text string) code {
	value, err := strconv.ParseInt(strings.TrimSpace(text), 10, 33) // Windows' exit statuses may be written without a sign
	if err != nil {
		return code{}
	}
	return code{int(value), true}
}

// column returns the code that has this name in the server's table and archives, or nil.
func (s *serverRecord) column(name string) *code {
	switch name {
	case "server_state":
		return &s.state
	case "outcome":
		return &s.outcome
	case "exit_status":
		return &s.exitStatus
	case "validate_state":
		return &s.validateState
	}
	return nil
}

// The values of server_state, and one of validate_state.
const (
	stateInactive   = 1
	stateUnsent     = 2
	stateInProgress = 4
	stateOver       = 5

	validateInvalid = 2
)

// The values of outcome.
const (
	outcomeNone = iota
	outcomeSuccess
	outcomeCouldNotSend
	outcomeClientError
	outcomeNoReply
	outcomeNotNeeded
	outcomeValidateError
	outcomeAbandoned
)

var outcomeNames = []string{"none", "success", "could_not_send", byClient, "timed_out", "not_needed", "validate_error", "abandoned"}

func (s serverRecord) outcomeName() string {
	if s.outcome.value < 0 || s.outcome.value >= len(outcomeNames) {
		return fmt.Sprint("outcome_", s.outcome.value)
	}
	return outcomeNames[s.outcome.value]
}

func (s serverRecord) hasKnownCodes() bool {
	const lastValidateState = 5
	upTo := func(c code, last int) bool { return c.value >= 0 && c.value <= last }
	return (!s.state.given || s.state.is(stateInactive, stateUnsent, stateInProgress, stateOver)) &&
		upTo(s.outcome, outcomeAbandoned) && upTo(s.validateState, lastValidateState)
}

// cancelled is the cause of a result that the project called back.
const cancelled = "cancelled"

// clientStatuses are the exit statuses that the client gives a task by itself. It sends no text for one that never started.
var clientStatuses = map[int]struct{ cause, meaning string }{
	196: {byClient, "exceeded the disk limit"},
	197: {byClient, "exceeded the time limit"},
	198: {byClient, "exceeded the memory limit"},
	200: {byClient, "not started by the deadline"},
	202: {cancelled, "cancelled by the project"},
	203: {report.Aborted, "aborted by the volunteer"},
}

// failure returns the server's cause for a result that has failed, and what it adds. Both are empty if it does not say.
func (s serverRecord) failure() (cause, detail string) {
	switch {
	case s.workunit != nil:
		return s.workunit.failure()
	case s.outcome.given && s.outcome.value != outcomeClientError:
		return s.outcomeName(), ""
	case s.exitStatus.value != 0:
		if known, ok := clientStatuses[s.exitStatus.value]; ok {
			return known.cause, known.meaning
		}
		return byClient, fmt.Sprint("exit status ", s.exitStatus.value)
	case s.outcome.given:
		return byClient, ""
	}
	return "", ""
}

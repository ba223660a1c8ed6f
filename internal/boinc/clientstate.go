package boinc

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"allot/internal/textfile"
)

// MaxClientState is a bound for client_state.xml, which grows by some kilobytes with each task in the queue.
const MaxClientState = 128 << 20

// ClientState is the text of client_state.xml. Like init_data.xml, it is not reliable XML.
type ClientState string

// ReadClientState reads what the client in this data directory has last saved.
func ReadClientState(dataDir string) (ClientState, error) {
	text, err := textfile.ReadUpTo(filepath.Join(dataDir, "client_state.xml"), MaxClientState)
	// The client saves by two renames, and this may be between them. A crash of the host can leave the file empty.
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(text) == 0) {
		text, err = textfile.ReadUpTo(filepath.Join(dataDir, "client_state_prev.xml"), MaxClientState)
	}
	if err != nil {
		return "", err
	}
	return ClientState(text), nil
}

// TaskRecord is what the client has on record about a task, until the project has its result.
type TaskRecord struct {
	PlanClass   string // client 7.20 does not tell the task
	CommandLine string // the workunit's, without the version's
	ExitStatus  int    // 0 until the task fails or is aborted
}

// Task finds a task by its name.
func (s ClientState) Task(name string) (record TaskRecord, found bool) {
	result := s.named("result", name)
	workunit := s.named("workunit", result["wu_name"])
	return TaskRecord{result["plan_class"], workunit["command_line"], result.integer("exit_status", 0)}, result != nil
}

// named returns the first such element that begins with this name, or nil.
func (s ClientState) named(tag, name string) fields {
	for block := range strings.SplitSeq(string(s), "<"+tag+">") {
		if strings.HasPrefix(strings.TrimSpace(block), "<name>"+name+"</name>") {
			found, _ := elements(block)
			return found
		}
	}
	return nil
}

// The statuses are those of BOINC's lib/error_numbers.h.
var abortCauses = map[int]string{
	196: "it used more disk space than its workunit allows",
	197: "it reached the client's time limit",
	198: "it used more memory than BOINC may use",
	199: "the client aborts its tasks when it exits, as abort_jobs_on_exit asks",
	202: "the project cancelled it",
	203: "you aborted it",
	209: "it was further past its deadline than max_overdue_days allows",
}

// AbortCause tells the volunteer why the client aborted the task. It is empty if the record does not say.
func (r TaskRecord) AbortCause() string {
	if cause, known := abortCauses[r.ExitStatus]; known || r.ExitStatus == 0 {
		return cause
	}
	return fmt.Sprintf("the client gave it the exit status %d; see the event log", r.ExitStatus)
}

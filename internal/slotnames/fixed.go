// Package slotnames is the one rule for whose each name in a task's folder is: Allot's, the client's or
// the task's. Unpacking, zipping and fresh starts all ask it. The folder is the current one.
package slotnames

import (
	"path"
	"slices"
	"strings"
)

// Owner says whose a name is.
type Owner int

// Where several have a claim to one name, the first of these wins.
const (
	Nobody    Owner = iota // free for the task's inputs, and for whatever its programs write
	Allot                  // one of Allot's own files
	Client                 // a file of the BOINC client, its library or the stock wrapper
	Output                 // the zip, a declared output, one to upload, or the client's link to an output
	JobFile                // the job that runs
	RivalJob               // job.toml beside a job.xml, which a restart may run in its place
	Archive                // an archive that a restart may have to read again
	CacheLink              // the link to a cached folder
	Stream                 // a file that a step's stdout or stderr is appended to
	Input                  // the client's link to an input or to a file of the app version
)

// String completes "the name of ...".
func (o Owner) String() string {
	return [...]string{
		Nobody: "a free file", Allot: "a file of Allot's", Client: "a file of BOINC's", Output: "one of the task's outputs",
		JobFile: "the job file", RivalJob: "a job file that a restart would run", Archive: "one of the task's archives",
		CacheLink: "a cached folder", Stream: "a file that a step's output is appended to", Input: "one of the task's inputs",
	}[o]
}

// Prefix begins the name of each of Allot's files. A task may read other files that have it, but they are never zipped.
const Prefix = "allot_"

// OldDir holds what fresh starts have set aside.
const OldDir = Prefix + "old"

// HiddenDir holds what a sandbox or an image keeps in the slot. Its dot keeps it from a script's "rm -rf */".
const HiddenDir = ".allot_task"

// OutputsDir holds the outputs of a sandboxed task until it is done.
const OutputsDir = HiddenDir + "/outputs"

// allotNames follow Prefix. A test fails if the source has a name that they do not cover.
var allotNames = []string{
	"*.new", // drafts
	"activation", "cache", "failed.txt", "home", "image_[0-9]*", "inputs", "ledger", "old", "output.zip", "page.html", "probe_*", "processes.json", "profiles",
	"progress", "python", "report.json", "reserve", "seals", "sent.json", "state.json", "stop_[0-9]*", "timeline.json", "tmp",
	"trickle_*", "unit_inputs.txt", "unit_output", "units.log", "unpacking_[0-9]*",
}

// clientNames are from BOINC's lib/app_ipc.h, client/app_start.cpp, client/cs_trickle.cpp and
// samples/wrapper/wrapper.cpp. Not every boinc_* is here, since apps have such names too.
var clientNames = []string{
	"init_data.xml", "boinc_mmap_file", "boinc_lockfile", "boinc_finish_called", "boinc_temporary_exit",
	"boinc_task_state.xml", "boinc_setup_complete", "boinc_ufr_*", "boinc_ufs_*", "trickle_up.xml", "trickle_down_*",
	"graphics_status.xml", "wrapper_checkpoint.txt", "initial_file_list",
}

// ClientLog is the client's only in its own slots. Anywhere else it is an ordinary name.
const ClientLog = "stderr.txt"

// sporadicNames are the client's only for a sporadic app.
var sporadicNames = []string{"ca", "ac"}

// Fixed returns the owner that a name at the top of the slot has in every task.
func Fixed(name string) Owner {
	matches := func(name string, patterns []string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := path.Match(pattern, name)
			return matched
		})
	}
	if rest, found := strings.CutPrefix(name, Prefix); name == HiddenDir || found && matches(rest, allotNames) {
		return Allot
	} else if matches(name, clientNames) {
		return Client
	}
	return Nobody
}

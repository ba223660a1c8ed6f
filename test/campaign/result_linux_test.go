package campaign

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/testkit"
)

// result is all that the judge sees of a task.
type result struct {
	struck   []kind
	finished bool // the task has told the client that it is over, and its exit agrees
	status   int
	message  string
	outputs  map[string]string
	credit   float64
	trickles []string
	left     []string // processes and cgroups
	// mayRetry says that the program which a fault has killed was a unit with a retry left.
	mayRetry bool
	// noWholeCheckpoint says that the last run found checkpoints, and that all of them were torn.
	noWholeCheckpoint bool
	savesOnSIGTERM    bool // so a shutdown tears no checkpoint
}

func (r *trial) result(exit testkit.Exit) result {
	got := result{struck: r.struck, mayRetry: r.mayRetry, trickles: append(r.trickles, r.run.Trickles()...), left: r.Cgroups()}
	for _, p := range r.Processes() {
		got.left = append(got.left, fmt.Sprint(p))
	}
	got.status, got.message, got.finished = r.Finish()
	if got.finished = got.finished && exit.Code == got.status; !got.finished {
		got.message = fmt.Sprintf("%+v %s", exit, r.Read("boinc_temporary_exit"))
		return got
	}
	if got.credit = r.Report().Credit; got.status == 0 {
		got.outputs = r.outputs()
	}
	// A program that an earlier run has left may still tear a checkpoint after the next run has started.
	got.noWholeCheckpoint = r.hasOnlyTornCheckpoints() && (r.startedOnTornCheckpoints || r.mayHaveLeftovers)
	got.savesOnSIGTERM = r.job.stopSignal == "TERM"
	return got
}

func (r *trial) hasOnlyTornCheckpoints() bool {
	files := r.checkpoints()
	return len(files) > 0 && !slices.ContainsFunc(files, func(file string) bool { return strings.HasSuffix(r.Read(file), "end\n") })
}

// outputs returns what the client would upload, less the differences that the manual allows.
func (r *trial) outputs() map[string]string {
	files := map[string]string{}
	if r.job.has("solver") {
		files["solution"] = r.Read(filepath.Join(r.ProjectDir, "solution"))
	}
	if !r.job.has("queue") {
		return files
	}
	archive, err := zip.OpenReader(filepath.Join(r.ProjectDir, "result.zip"))
	testkit.Check(r.t, err)
	defer archive.Close()
	for _, file := range archive.File {
		data, err := fs.ReadFile(archive, file.Name)
		testkit.Check(r.t, err)
		lines := slices.Collect(strings.Lines(string(data)))
		switch {
		case file.Name == "out-all": // units finish in any order
			slices.Sort(lines)
		case file.Name == "allot_failed.txt": // the cause is that of the last try, which a fault may have ended
			for i, line := range lines {
				lines[i] = line[:strings.LastIndexByte(line, '\t')+1]
			}
		case r.job.maxFailed && file.Name == fmt.Sprint("out-", badUnit): // it stays as the last try left it
			lines = nil
		}
		files[file.Name] += strings.Join(lines, "")
	}
	return files
}

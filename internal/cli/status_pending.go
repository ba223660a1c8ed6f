package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"allot/internal/appconfig"
	"allot/internal/boinc"
	"allot/internal/ledger"
	"allot/internal/textfile"
)

// pendingSetting is a setting in one of the volunteer's files that some tasks do not have.
type pendingSetting struct {
	File    string   `json:"file"`
	Setting string   `json:"setting"` // empty if the whole file has no effect
	Message string   `json:"message"`
	Remedy  string   `json:"remedy"`
	Tasks   []string `json:"tasks"`
}

const restartClient = "restart the client to put it in force"

// pendingFinder compares a client's tasks with the volunteer's files. It reads each file once.
type pendingFinder struct {
	boincDir string
	state    boinc.ClientState
	configs  map[string]*appconfig.Config // by path; nil for a file that is missing or cannot be read
	found    []pendingSetting
	problem  error
}

func findPending(boincDir string, tasks []ledger.Entry) ([]pendingSetting, error) {
	// An older Allot does not say what its task was started with.
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(t ledger.Entry) bool { return t.Given.Project == "" })
	f := pendingFinder{boincDir: boincDir, configs: map[string]*appconfig.Config{}}
	if len(tasks) > 0 {
		var err error
		f.state, err = boinc.ReadClientState(boincDir)
		f.noteProblem(err)
	}
	for _, task := range tasks {
		f.checkAppConfig(task)
	}
	f.checkSettings(tasks)
	return f.found, f.problem
}

func (f *pendingFinder) noteProblem(err error) {
	if !errors.Is(err, fs.ErrNotExist) {
		f.problem = errors.Join(f.problem, err)
	}
}

// add gives tasks that lack the same setting one line.
func (f *pendingFinder) add(task ledger.Entry, p pendingSetting) {
	i := slices.IndexFunc(f.found, func(other pendingSetting) bool { return other.Message == p.Message && other.Remedy == p.Remedy })
	if i < 0 {
		i, f.found = len(f.found), append(f.found, p)
	}
	f.found[i].Tasks = append(f.found[i].Tasks, task.Task)
}

func (f *pendingFinder) config(path string) *appconfig.Config {
	if _, tried := f.configs[path]; !tried {
		f.configs[path] = nil
		if text, err := textfile.Read(path, path); err != nil {
			f.noteProblem(err)
		} else {
			f.configs[path] = appconfig.Parse(text)
		}
	}
	return f.configs[path]
}

func (f *pendingFinder) checkAppConfig(task ledger.Entry) {
	// A client in a container or a snap knows the project's directory by another path.
	path := filepath.Join(f.boincDir, "projects", filepath.Base(task.Given.Project), appconfig.FileName)
	config := f.config(path)
	if config == nil {
		return
	}
	remedy := restartClient
	if task.State == ledger.Waiting {
		remedy = "choose Options > Read config files, and the task gets it at its next start"
	}
	if config.Refusal != nil {
		f.add(task, pendingSetting{File: path, Message: "the client refuses " + config.Refusal.At(path), Remedy: "then restart the client"})
	}
	for _, change := range config.Pending(f.describe(task)) {
		message := fmt.Sprintf("%s is %s in %s:%d, but the task has %s", change.Tag, change.InFile, path, change.Line, change.InForce)
		if change.InForce == "" {
			message = fmt.Sprintf("%s in %s:%d is not the one that the task was started with", change.Tag, path, change.Line)
		}
		f.add(task, pendingSetting{File: path, Setting: change.Tag, Message: message, Remedy: remedy})
	}
}

func (f *pendingFinder) describe(task ledger.Entry) appconfig.Task {
	given := task.Given
	record, known := f.state.Task(task.Task)
	t := appconfig.Task{Version: appconfig.Version{
		App: task.App, PlanClass: cmp.Or(given.PlanClass, record.PlanClass), GPU: given.GPUVersion,
		CPUs: given.CPUs, GPUs: given.GPUUsage, Cmdline: given.CmdlineTail,
	}}
	if known {
		t.WorkunitCmdline = &record.CommandLine
	}
	return t
}

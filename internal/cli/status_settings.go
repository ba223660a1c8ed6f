package cli

import (
	"errors"
	"fmt"
	"io/fs"

	"allot/internal/ledger"
	"allot/internal/settings"
)

// checkSettings compares the tasks with allot.toml. A mistake in it is named even with no task, since it keeps tasks from starting.
func (f *pendingFinder) checkSettings(tasks []ledger.Entry) {
	path := settings.Path(f.boincDir)
	file, err := settings.Load(f.boincDir)
	if errors.Is(err, fs.ErrPermission) { // the tasks may be able to read it
		f.noteProblem(err)
		return
	} else if err != nil {
		f.found = append(f.found, pendingSetting{File: path, Message: err.Error(), Remedy: "no task starts until " + path + " is corrected", Tasks: []string{}})
		return
	}
	for _, task := range tasks {
		add := func(key, message, remedy string) {
			if task.State == ledger.Waiting {
				remedy = "the task gets it at its next start"
			}
			f.add(task, pendingSetting{File: path, Setting: key, Message: message, Remedy: remedy})
		}
		if temperatureDiffers(task, file.MaxTemperature) {
			add(settings.TemperatureKey, fmt.Sprintf("%s sets %s, but the task has %s", path, describeLimit(file.MaxTemperature), describeLimit(task.MaxTemperature)),
				"a running task takes it within a minute")
		}
		switch given := task.Given; {
		case given.SandboxFrom == ledger.FromVolunteersFlag:
		case file.Sandbox && !given.Sandbox:
			add(settings.SandboxKey, path+" asks for the sandbox, but the task was started without that", restartClient)
		case !file.Sandbox && given.SandboxFrom == ledger.FromSettings:
			add(settings.SandboxKey, path+" no longer asks for the sandbox, but the task was started in it", restartClient)
		}
	}
}

// temperatureDiffers allows for flags: the volunteer's replaces the file's limit, and a project's may lower it.
func temperatureDiffers(task ledger.Entry, inFile float64) bool {
	switch task.Given.TemperatureFrom {
	case ledger.FromVolunteersFlag:
		return false
	case ledger.FromSettings:
		return inFile != task.MaxTemperature
	}
	return inFile > 0 && (task.MaxTemperature == 0 || inFile < task.MaxTemperature)
}

func describeLimit(celsius float64) string {
	if celsius == 0 {
		return "no temperature limit"
	}
	return fmt.Sprintf("a limit of %g C", celsius)
}

package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/appconfig"
	"allot/internal/boinc"
	"allot/internal/frontend"
	"allot/internal/notice"
	"allot/internal/textfile"
	"allot/wrapper"
)

const ownPrefix = "--allot-"

// commandLine is a task's arguments, divided between the project and the volunteer.
type commandLine struct {
	projectWords, volunteerWords []string
	// earlier says that app_config.xml no longer has the volunteer's words. The client passes them until it reads the file again.
	earlier bool
}

// blameVolunteer takes what parseWrapperArgs has made of a command line in a slot, and adds which flags are the
// volunteer's. If only those are wrong, it returns the project's options with the mistake, and no error.
func (a *app) blameVolunteer(options wrapper.Options, err error) (wrapper.Options, error) {
	args := a.args
	if len(args) == 0 || (err == nil && !a.inner) { // the outer process needs only to know whether to go on
		return options, err
	}
	init, _ := boinc.ReadInitData()
	if init.ProjectDir == "" || init.BoincDir == "" {
		return options, err
	}
	data, _ := textfile.ReadUpTo(filepath.Join(init.ProjectDir, appconfig.FileName), textfile.MaxTyped) // most projects have none
	cmdlines := appconfig.Parse(data).Cmdlines()
	guesses := divide(args, cmdlines, init, notice.KnownCmdlines(init.BoincDir))
	for _, line := range guesses {
		options.Volunteer.Likely = append(options.Volunteer.Likely, line.flagNames()...)
		if !line.earlier && a.inner {
			_ = notice.KeepCmdline(init.BoincDir, line.volunteerWords) // without it, the names of the flags still tell
		}
	}
	trustVolunteer(&options, cutLongest(args, ofThisApp(cmdlines, init)))
	isSound := err == nil && !options.Volunteer.IsLikely("set") && strayFlag(options.Args) == ""
	if len(guesses) == 0 || ((isSound || tryArgs(args) == nil) && splitFlag(guesses[0].volunteerWords) == nil) {
		return options, err
	}
	for _, line := range guesses {
		if mistake := line.mistake(init.ProjectDir); mistake != nil {
			byProject, _ := parseWrapperArgs(line.projectWords, false)
			byProject.Mistake = mistake
			return byProject, nil
		}
	}
	return options, err
}

// trustVolunteer notes the flags of this app's cmdline, which alone may loosen allot.toml. Their values are read from
// the volunteer's words by themselves, since a workunit can repeat those words, or end in a flag that swallows one.
func trustVolunteer(options *wrapper.Options, line commandLine) {
	own, err := parseOwnFlags(line.volunteerWords)
	if err != nil {
		return
	}
	if options.Volunteer.Certain = line.flagNames(); options.Volunteer.IsCertain("sandbox") {
		options.Sandbox = own.Sandbox
	}
	if options.Volunteer.IsCertain("max-temperature") {
		options.MaxTemperature = own.MaxTemperature
	}
}

// parseOwnFlags reads only the --allot- flags among the words, and leaves the rest in Args.
func parseOwnFlags(words []string) (wrapper.Options, error) {
	return parseWrapperArgs(slices.Concat([]string{"--passthrough_child"}, words), false)
}

// tryArgs returns what is wrong with a command line, or with the job under its parameters.
func tryArgs(args []string) error {
	options, err := parseWrapperArgs(args, false)
	if err != nil {
		return err
	}
	if word := strayFlag(options.Args); word != "" {
		return fmt.Errorf("%s would go to the app; Allot's own flags start with %s", word, ownPrefix)
	}
	_, err = frontend.LoadJob(frontend.Options(options))
	return err
}

func ofThisApp(cmdlines []appconfig.Cmdline, init boinc.InitData) (words [][]string) {
	for _, c := range cmdlines {
		if c.App == init.AppName && (init.PlanClass == "" || c.PlanClass == init.PlanClass) { // an old client names no class
			words = append(words, c.Words)
		}
	}
	return words
}

// divide looks for the volunteer's words as the file has them, as it has had them, and by the names of its flags.
// It returns each way that finds some, the surest first.
func divide(args []string, cmdlines []appconfig.Cmdline, init boinc.InitData, known [][]string) (guesses []commandLine) {
	var present [][]string
	for _, c := range cmdlines {
		present = append(present, c.Words)
	}
	now, before := cutLongest(args, present), cutLongest(args, known)
	if len(now.volunteerWords) > 0 {
		guesses = append(guesses, now)
	}
	if before.earlier = true; len(before.volunteerWords) > len(now.volunteerWords) {
		guesses = append(guesses, before)
	}
	byName, appsWords := commandLine{earlier: true}, slices.Concat(ofThisApp(cmdlines, init)...)
	for _, flag := range groupFlags(args) {
		if isAmong(flag[0], appsWords) {
			byName.volunteerWords = append(byName.volunteerWords, flag...)
		} else {
			byName.projectWords = append(byName.projectWords, flag...)
		}
	}
	if len(now.volunteerWords) == 0 && len(byName.volunteerWords) > 0 { // a client that is up to date passes the file's words
		guesses = append(guesses, byName)
	}
	return guesses
}

// cutLongest takes out the longest of the cmdlines that args holds. The client puts it after the workunit's words.
func cutLongest(args []string, cmdlines [][]string) (line commandLine) {
	for _, words := range cmdlines {
		for at := len(args) - len(words); at >= 0 && len(words) > len(line.volunteerWords); at-- {
			if slices.Equal(args[at:at+len(words)], words) {
				line = commandLine{projectWords: slices.Concat(args[:at], args[at+len(words):]), volunteerWords: words}
			}
		}
	}
	return line
}

// isAmong reports whether a flag, or the one that it is a slip for, is among the words.
func isAmong(flag string, words []string) bool {
	name := ownName(flag)
	return isFlag(flag) && name != "" && slices.ContainsFunc(words, func(word string) bool { return isFlag(word) && ownName(word) == name })
}

func (l commandLine) flagNames() (names []string) {
	for _, word := range l.volunteerWords {
		if name, isOwn := strings.CutPrefix(word, ownPrefix); isOwn {
			name, _, _ = strings.Cut(name, "=")
			names = append(names, name)
		}
	}
	return names
}

// mistake blames the first of the volunteer's flags that cannot be added to the project's. It returns nil if those are wrong by themselves.
func (l commandLine) mistake(projectDir string) *notice.Mistake {
	if tryArgs(l.projectWords) != nil {
		return nil
	}
	args := slices.Clone(l.projectWords)
	for _, flag := range groupFlags(l.volunteerWords) {
		args = append(args, flag...)
		err := tryArgs(args)
		if err == nil && splitFlag(flag) != nil {
			err = fmt.Errorf("a part of %s would go to the app", strings.Join(flag, " "))
		}
		switch {
		case err != nil && l.earlier:
			return notice.InEarlierCmdline(projectDir, strings.Join(flag, " "), err)
		case err != nil:
			return notice.InCmdline(projectDir, strings.Join(flag, " "), rightForm(l.projectWords, flag), err)
		}
	}
	return nil
}

// rightForm returns what a flag was probably meant to be, if that would work, and otherwise "".
func rightForm(projectWords, flag []string) string {
	meant := meantFlag(flag)
	if meant == nil || tryArgs(slices.Concat(projectWords, meant)) != nil {
		return ""
	}
	return strings.Join(meant, " ")
}

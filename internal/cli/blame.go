package cli

import (
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/appconfig"
	"allot/internal/boinc"
	"allot/internal/frontend"
	"allot/internal/notice"
	"allot/internal/textfile"
	"allot/internal/typo"
	"allot/wrapper"
)

const ownPrefix = "--allot-"

// commandLine is a task's arguments, divided between the project and the volunteer.
type commandLine struct {
	projects, volunteers []string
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
	guesses := divide(args, appconfig.Parse(data), init, notice.KnownCmdlines(init.BoincDir))
	for _, line := range guesses {
		if line.earlier {
			options.Volunteer.Earlier = append(options.Volunteer.Earlier, line.flagNames()...)
		} else if options.Volunteer.Present = line.flagNames(); a.inner {
			_ = notice.KeepCmdline(init.BoincDir, line.volunteers) // without it, the names of the flags still tell
		}
	}
	if len(guesses) == 0 || (err == nil && !options.Volunteer.HasSet("set")) || tryArgs(args) == nil {
		return options, err
	}
	for _, line := range guesses {
		if mistake := line.mistake(init.ProjectDir); mistake != nil {
			options, _ = parseWrapperArgs(line.projects, false)
			options.Mistake = mistake
			return options, nil
		}
	}
	return options, err
}

// tryArgs returns what is wrong with a command line, or with the job under its parameters.
func tryArgs(args []string) error {
	options, err := parseWrapperArgs(args, false)
	if err == nil {
		_, err = frontend.LoadJob(frontend.Options(options))
	}
	return err
}

// divide looks for the volunteer's words as the file has them, as it has had them, and by the names of its flags.
// It returns each way that finds some, the surest first.
func divide(args []string, config *appconfig.Config, init boinc.InitData, known [][]string) (guesses []commandLine) {
	var present [][]string
	var ofThisApp []string
	for _, c := range config.Cmdlines() {
		present = append(present, c.Words)
		if c.App == init.AppName && (init.PlanClass == "" || c.PlanClass == init.PlanClass) { // an old client names no class
			ofThisApp = append(ofThisApp, c.Words...)
		}
	}
	now, before := cutLongest(args, present), cutLongest(args, known)
	if len(now.volunteers) > 0 {
		guesses = append(guesses, now)
	}
	if before.earlier = true; len(before.volunteers) > len(now.volunteers) {
		guesses = append(guesses, before)
	}
	byName := commandLine{earlier: true}
	for _, flag := range groupFlags(args) {
		if isAmong(flag[0], ofThisApp) {
			byName.volunteers = append(byName.volunteers, flag...)
		} else {
			byName.projects = append(byName.projects, flag...)
		}
	}
	if len(now.volunteers) == 0 && len(byName.volunteers) > 0 { // a client that is up to date passes the file's words
		guesses = append(guesses, byName)
	}
	return guesses
}

// cutLongest takes out the longest of the cmdlines that args holds. The client puts it after the workunit's words.
func cutLongest(args []string, cmdlines [][]string) (line commandLine) {
	for _, words := range cmdlines {
		for at := len(args) - len(words); at >= 0 && len(words) > len(line.volunteers); at-- {
			if slices.Equal(args[at:at+len(words)], words) {
				line = commandLine{projects: slices.Concat(args[:at], args[at+len(words):]), volunteers: words}
			}
		}
	}
	return line
}

// isAmong reports whether a flag, or the one that it is a slip for, is among the words.
func isAmong(flag string, words []string) bool {
	name := ownName(flag)
	return name != "" && slices.ContainsFunc(words, func(word string) bool { return isFlag(word) && ownName(word) == name })
}

// ownName returns the name of the flag of Allot's that a word is meant to be, or "".
func ownName(word string) string {
	word, _, _ = strings.Cut(word, "=")
	bare := strings.TrimPrefix(strings.ReplaceAll(strings.ToLower(strings.TrimLeft(word, dashes)), "_", "-"), "allot-")
	if nearest, near := typo.Nearest(bare, ownFlagNames()); near && isFlag(word) {
		return nearest
	}
	return ""
}

// A word processor puts the longer ones in place of two hyphens.
const dashes = "-–—−"

func isFlag(word string) bool {
	name := strings.TrimLeft(word, dashes)
	return name != word && name != "" && !strings.ContainsAny(name[:1], "0123456789.")
}

// groupFlags puts each flag together with the words that follow it.
func groupFlags(words []string) (flags [][]string) {
	for _, word := range words {
		if isFlag(word) || len(flags) == 0 {
			flags = append(flags, nil)
		}
		flags[len(flags)-1] = append(flags[len(flags)-1], word)
	}
	return flags
}

func (l commandLine) flagNames() (names []string) {
	for _, word := range l.volunteers {
		if name, isOwn := strings.CutPrefix(word, ownPrefix); isOwn {
			name, _, _ = strings.Cut(name, "=")
			names = append(names, name)
		}
	}
	return names
}

// mistake blames the first of the volunteer's flags that cannot be added to the project's. It returns nil if those are wrong by themselves.
func (l commandLine) mistake(projectDir string) *notice.Mistake {
	if tryArgs(l.projects) != nil {
		return nil
	}
	args := slices.Clone(l.projects)
	for _, flag := range groupFlags(l.volunteers) {
		args = append(args, flag...)
		switch err := tryArgs(args); {
		case err != nil && l.earlier:
			return notice.InEarlierCmdline(projectDir, strings.Join(flag, " "), err)
		case err != nil:
			return notice.InCmdline(projectDir, strings.Join(flag, " "), rightForm(l.projects, flag), err)
		}
	}
	return nil
}

// rightForm returns what a flag was probably meant to be, if that would work, and otherwise "".
func rightForm(projects, flag []string) string {
	meant := meantFlag(flag)
	if meant == nil || tryArgs(slices.Concat(projects, meant)) != nil {
		return ""
	}
	return strings.Join(meant, " ")
}

// meantFlag returns the flag of Allot's, with its value, that these words are a slip for, or nil.
func meantFlag(flag []string) []string {
	name := ownName(flag[0])
	if name == "" {
		return nil
	}
	_, attached, _ := strings.Cut(flag[0], "=")
	meant := []string{ownPrefix + name}
	if value := attached + strings.Join(flag[1:], ""); value != "" {
		meant = append(meant, value)
	}
	if _, err := parseWrapperArgs(meant, false); err != nil {
		return nil
	}
	return meant
}

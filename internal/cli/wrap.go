package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"allot/internal/appconfig"
	"allot/internal/boinc"
	"allot/internal/frontend"
	"allot/internal/version"
	"allot/wrapper"
)

var errVersionAsked = errors.New("it only prints the version of Allot")

// wrap runs the job in the current folder, as the client starts it.
func (a *app) wrap() error {
	inSlot := boinc.InSlot()
	options, err := parseWrapperArgs(a.args, !inSlot)
	if inSlot {
		options, err = a.blameVolunteer(options, err)
	}
	if inSlot && a.inner && len(a.args) > 0 {
		options.CmdlineTail = appconfig.CmdlineTail(strings.Join(a.args, " "))
	}
	if !a.inner && !errors.Is(err, errVersionAsked) {
		if err := frontend.CheckIntrusion(); err != nil {
			return err
		}
	}
	if inSlot {
		boinc.OpenLog()
	}
	switch {
	case errors.Is(err, errVersionAsked):
		out := os.Stdout
		if inSlot { // where the client keeps it
			out = os.Stderr
		}
		fmt.Fprintf(out, "allot %s (BOINC API %s)\n", version.String(), boinc.APIVersion())
		return nil
	case err != nil:
		return exitStatus(frontend.Refuse(frontend.Options(options), err))
	}
	return a.launch(options)
}

// ownFlagNames lists the flags that take the prefix.
func ownFlagNames() (names []string) {
	own := pflag.NewFlagSet("", pflag.ContinueOnError)
	addRunFlags(own, &wrapper.Options{})
	own.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}

// parseWrapperArgs reads a workunit's command line. Flags that start with --allot- count wherever they
// stand, since the client puts the volunteer's after the project's. With plain, a person is typing, and
// may leave that prefix out.
func parseWrapperArgs(args []string, plain bool) (wrapper.Options, error) {
	options := wrapper.Options{AsWrapper: true}
	own, stock := pflag.NewFlagSet("", pflag.ContinueOnError), pflag.NewFlagSet("", pflag.ContinueOnError)
	addRunFlags(own, &options)
	addStockFlags(stock, &options)
	if plain {
		stock.AddFlagSet(own)
	}
	passing := false
	for i := 0; i < len(args); i++ {
		word, value, hasValue := strings.Cut(args[i], "=")
		name, isOwn := strings.CutPrefix(word, ownPrefix)
		var flag *pflag.Flag
		switch {
		case isOwn:
			flag = own.Lookup(name)
		case passing:
			options.Args = append(options.Args, args[i])
			continue
		case args[i] == "--passthrough_child" || args[i] == "--":
			passing = true
			continue
		case args[i] == "--version" || args[i] == "-v":
			return options, errVersionAsked
		case strings.HasPrefix(word, "--"):
			flag = stock.Lookup(word[2:])
		}
		switch {
		case flag == nil && isOwn:
			return options, fmt.Errorf("unknown flag %s; the flags are those of 'allot run --help', with --allot- in front", word)
		case flag == nil && plain && !strings.HasPrefix(word, "-"):
			return options, fmt.Errorf("unknown argument %q; a command goes before its flags, "+
				"and arguments for the app after --passthrough_child", args[i])
		case flag == nil:
			return options, fmt.Errorf("unknown argument %q; Allot's own flags start with --allot- here, "+
				"and arguments for the app go after --passthrough_child", args[i])
		case hasValue:
		case flag.NoOptDefVal != "":
			value = flag.NoOptDefVal
		case i+1 == len(args):
			return options, fmt.Errorf("%s needs a value", word)
		default:
			i++
			value = args[i]
		}
		if err := flag.Value.Set(value); err != nil {
			return options, fmt.Errorf("bad value %q for %s: %w", value, word, err)
		}
	}
	return options, nil
}

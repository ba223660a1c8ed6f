package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"allot/internal/release"
	"allot/internal/shipment"
	"allot/internal/size"
)

func init() { commands = append(commands, releaseCommand) }

// released is the JSON of 'allot release'.
type released struct {
	*release.Release
	release.Written
	Commands string `json:"commands"`
}

func releaseCommand(*app) *cobra.Command {
	var o ordering
	var output string
	request := release.Request{Order: o.order}
	cmd := &cobra.Command{
		Use:     "release [JOB] --app NAME --version 1.00 (-o DIR | --project DIR)",
		GroupID: forAdmins,
		Short:   "Write the files that a BOINC server needs to send out a job",
		Long: "Write the files that a BOINC server needs to send out a job: an app version for each platform and plan\n" +
			"class, the input and output templates, the plan classes, and the app's entry for project.xml.\n" +
			"Then print the commands that you must still run, as a shell script for the project's folder.",
		Example: "  allot release job.toml --app trainer --version 1.00 -o release\n" +
			"  allot release job.toml --app trainer --version 1.01 --project ~/projects/mine --binaries dist",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch request.App = o.app; {
			case request.App == "" || request.Version == "":
				return errors.New("name the app and its version, as in --app trainer --version 1.00")
			case (output == "") == (request.Project == ""):
				return errors.New("give either -o DIR, for a folder of its own, or --project DIR, for a server's project")
			}
			request.Ship = func(p shipment.Platform) (*shipment.Shipment, error) { return o.ship(jobFileOf(args), p) }
			r, err := release.Make(request)
			if err != nil {
				return err
			}
			folder, err := filepath.Abs(cmp.Or(request.Project, output))
			if err != nil {
				return err
			}
			result := released{Release: r, Commands: remainingCommands(r, folder, request.Project != "")}
			if result.Written, err = r.Write(folder, request.Project != ""); err != nil {
				return err
			}
			printReasons(cmd, append(describeRelease(result, folder), r.Workunit.Reasons...), r.Warnings)
			return show(cmd.OutOrStdout(), o.options.JSON, result, result.Commands)
		},
	}
	flags := cmd.Flags()
	o.addFlags(flags)
	o.addServerFlags(flags)
	flags.StringVar(&request.Version, "version", "", "the app's `VERSION`, with two decimals, such as 1.00")
	flags.StringVarP(&output, "output", "o", "", "write into this `DIR`")
	flags.StringVar(&request.Project, "project", "", "add the release to the BOINC project in this `DIR`")
	flags.StringVar(&request.Binaries, "binaries", "", "a `DIR` with Allot's binaries for other platforms")
	flags.StringSliceVar(&request.Platforms, "platform", nil, "release only for this `PLATFORM`, by BOINC's name (default: each that has a binary); may be repeated")
	return cmd
}

// describeRelease lists what travels, so that a stray or a missing file is seen.
func describeRelease(r released, folder string) (lines []string) {
	for i, v := range r.Versions {
		if i > 0 && v.Platform == r.Versions[i-1].Platform {
			continue
		}
		lines = append(lines, fmt.Sprintf("%s %s for %s ships Allot, and:", r.App, r.Version, v.Platform))
		lines = append(lines, describeFiles(v.Files)...)
	}
	for _, input := range r.Inputs {
		lines = append(lines, fmt.Sprintf("input: %s (%s)", input.Name, copiedOrLinked[input.Copy]))
	}
	for _, output := range r.Outputs {
		lines = append(lines, fmt.Sprintf("output: %s (at most %s)", output.Name, size.Format(output.MaxBytes)))
	}
	if len(r.Changed) == 0 {
		return append(lines, folder+" has this release already, and nothing has changed")
	}
	if lines = append(lines, fmt.Sprintf("wrote in %s: %s", folder, strings.Join(r.Changed, ", "))); len(r.Backups) > 0 {
		lines = append(lines, "the old texts are in "+strings.Join(r.Backups, ", "))
	}
	return lines
}

var copiedOrLinked = map[bool]string{true: "copied", false: "linked"}

// describeFiles gives the files of one folder one line.
func describeFiles(files []release.File) (lines []string) {
	for len(files) > 0 {
		first, count, bytes := files[0], 0, uint64(0)
		folder, _, inFolder := strings.Cut(first.Name, "/")
		for ; count == 0 || count < len(files) && strings.HasPrefix(files[count].Name, folder+"/") && files[count].Copy == first.Copy; count++ {
			bytes += files[count].Bytes
		}
		if files = files[count:]; inFolder && count > 1 {
			first.Name = fmt.Sprintf("%d files in %s/", count, folder)
		}
		if first.Name != "" {
			lines = append(lines, fmt.Sprintf("  %s (%s, %s)", first.Name, size.Format(bytes), copiedOrLinked[first.Copy]))
		}
	}
	return lines
}

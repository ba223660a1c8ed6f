package cli

import (
	"fmt"
	"path"
	"strings"

	"allot/internal/release"
	"allot/internal/shipment"
)

// remainingCommands returns what is left to do on the server, as a shell script. The app's name and its version need no quoting.
func remainingCommands(r *release.Release, folder string, isProject bool) string {
	var script strings.Builder
	say := func(format string, args ...any) { fmt.Fprintf(&script, format+"\n", args...) }
	script.WriteString(shipment.ScriptHead + "set -e\n")
	if isProject {
		say("cd %s", quoteWord(folder))
	} else {
		say("# Copy apps and templates into the project's folder, keeping the files' modes. Add the entries of")
		say("# plan_class_spec.xml to the project's, and those of %s to project.xml. Then, in that folder:", release.EntriesFile)
	}
	say("\n# Sign each file that has no signature. In a public project, do this on a machine with no network, and copy the .sig files back.")
	say(`for file in %s/*/*; do`, path.Join("apps", r.App, r.Version))
	say(`  if [[ $file != *.sig && $file != */version.xml && ! -s $file.sig ]]; then`)
	say(`    signature=$(bin/sign_executable "$file" keys/code_sign_private)`)
	say(`    echo "$signature" >"$file.sig"`)
	say("  fi")
	say("done")
	say("\n# Add the app and the version. Look for \"App version added successfully\", since errors also exit with 0.")
	say("bin/xadd")
	say("bin/update_versions --noconfirm")

	say("\n# For a new app, put these lines inside <daemons> in config.xml. The validator accepts any result that ended well.")
	for _, daemon := range r.Daemons {
		say("#   %s", daemon)
	}
	if !isProject {
		say("# On a server from before March 2026, the second program is called %s.", release.OldAssimilator)
	}
	say("bin/stop\nbin/start")

	say("\n# Make one task.")
	for _, input := range r.Inputs {
		if input.Source == "" || !isProject {
			say("# First put a file for the input %s here, as %s. BOINC never lets a name stand for two contents, so give each input file a name of its own.", visible(input.Name), input.PhysicalName)
		} else {
			say("cp %s %s", quoteWord(input.Source), input.PhysicalName)
		}
		say("bin/stage_file_native %s", input.PhysicalName)
	}
	say("bin/create_work %s", quoteCommand(r.CreateWork))
	return script.String()
}

package release

import (
	"fmt"
	"path/filepath"

	"allot/internal/fspath"
)

// OldAssimilator is what servers from before March 2026 call the program that collects the outputs.
const OldAssimilator = "sample_assimilator"

// daemons returns the app's validator and assimilator as lines for config.xml. project may be empty.
func daemons(app string, hasCredit bool, project string) []string {
	// By default a daemon's lock is named after its program, so only one app's would start.
	line := func(role, program, flags string) string {
		return fmt.Sprintf("<daemon><cmd>%s -d 2 --app %s%s</cmd><output>%[2]s_%[4]s.log</output><pid_file>%[2]s_%[4]s.pid</pid_file></daemon>", program, app, flags, role)
	}
	credit, assimilator := "", "batch_collect_assimilator"
	if hasCredit {
		credit = " --credit_from_wu"
	}
	if project != "" && !fspath.Exists(filepath.Join(project, "bin", assimilator)) && fspath.Exists(filepath.Join(project, "bin", OldAssimilator)) {
		assimilator = OldAssimilator
	}
	return []string{line("validator", "sample_trivial_validator", credit), line("assimilator", assimilator, "")}
}

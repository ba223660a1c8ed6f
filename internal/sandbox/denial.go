package sandbox

import (
	"slices"
	"strings"
)

// DenialHint names the [sandbox] keys that may help a program which has failed with this error output.
func DenialHint(errorOutput []string) string {
	output := strings.ToLower(strings.Join(errorOutput, "\n"))
	mentions := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(output, phrase) })
	}
	const toRead, toWrite, toConnect = `read = ["PATH"] opens a file or folder`, `write = ["PATH"] lets steps change one`, "network = true allows the network"
	keys := toRead + ", " + toWrite + ", and " + toConnect
	switch {
	case mentions("network is unreachable", "connection refused", "name resolution", "could not resolve", "name or service not known"):
		keys = toConnect
	case mentions("read-only file system"):
		keys = `write = ["PATH"] lets steps change a file or folder`
	}
	return "it ran in the sandbox, so a denial may be the cause; in the job's [sandbox], " + keys
}

package cli

import (
	"strings"
	"testing"

	"allot/internal/appconfig"
)

func TestAFlagIsRecognisedAsPeopleTypeIt(t *testing.T) {
	for want, typed := range map[string][]string{
		"--allot-memory 6GB": {
			"--Allot-Memory 6GB", "-allot-memory 6 GB", "—allot-memory 6GB", "‐‐allot‐memory 6GB", "--allot-memory\u00a06GB", "allot-memory 6GB",
			`--allot-memory="6GB"`, `"--allot-memory 6GB"`, "--allot-memory “6GB”", "-- allot-memory 6GB",
		},
		"--allot-max-temperature 80": {"--max-temperature 80", "--allot-max-temperature 80C", "--allot-max-temp 80 °C", "max_temperature = 80"},
		"--allot-cpus 0.5":           {"--allot-cpus 0,5"},
		"--allot-sandbox=false":      {"--allot-sandbox false"},
		"--allot-set seed=2":         {"--set seed=2"},
		"":                           {"--allot-memory", "--allot-memory 6", "--allot-memory 1,000MB", "--allot-max-temperature 176F", "-t 4", "status", "--", `""`},
	} {
		for _, text := range typed {
			if got := strings.Join(meantFlag(appconfig.SplitCmdline(text)), " "); got != want {
				t.Errorf("%s: %q, want %q", text, got, want)
			}
		}
	}
}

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
		"":                           {"--allot-workers 2 4", "--allot-memory", "--allot-memory 6", "--allot-memory 1,000MB", "--allot-max-temperature 176F", "-t 4", "status", "--", `""`},
	} {
		for _, text := range typed {
			if got := strings.Join(meantFlag(appconfig.SplitCmdline(text)), " "); got != want {
				t.Errorf("%s: %q, want %q", text, got, want)
			}
		}
	}
}

func TestAnArgumentForTheAppIsNotTakenForAPartOfAFlag(t *testing.T) {
	for _, text := range []string{"--allot-workers 2 input.dat", "--allot-workers 2 4", "--allot-set a=1 b", "--allot-sandbox --fast", "--memory 6 GB"} {
		if flag := splitFlag(strings.Fields(text)); flag != nil {
			t.Errorf("%s: %q is taken for one flag", text, flag)
		}
	}
}

package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/ledger"
	"allot/internal/testkit"
)

func TestAStatusRowIsOneLineOfPlainText(t *testing.T) {
	var out strings.Builder
	printTasks(&out, []ledger.Entry{{Task: "a\x1b[2J", Slot: "/b\n\tc", State: ledger.Running, CPUs: 1.0 / 3}})
	_, row, _ := strings.Cut(strings.TrimSpace(out.String()), "\n")
	if !printable(row) || !strings.Contains(row, " 0.00/0.3333 ") || !strings.Contains(row, " 0 B/- ") {
		t.Errorf("got %q", row)
	}
}

func TestStatusNamesATemperatureLimitOnlyWhileItSlowsATask(t *testing.T) {
	for _, cooling := range []bool{false, true} {
		text := statusView{Tasks: []ledger.Entry{{Task: "a", State: ledger.Running, Celsius: 81, MaxTemperature: 80, Cooling: cooling}}}.text()
		if strings.Contains(text, "a is slowed by its temperature limit: it is at 81 C, and the limit is 80 C\n") != cooling {
			t.Errorf("cooling %t: %s", cooling, text)
		}
	}
}

func TestWhichOfAllotTomlsSettingsAreNotYetInForce(t *testing.T) {
	const both, ofFile, ofFlag = "max_temperature = 70\nsandbox = true", ledger.FromSettings, ledger.FromVolunteersFlag
	for name, c := range map[string]struct {
		file    string
		limit   float64
		sandbox bool
		from    string
		want    string
	}{
		"in force":                   {both, 70, true, ofFile, ""},
		"new":                        {both, 0, false, "", "max_temperature sandbox"},
		"raised":                     {both, 60, true, ofFile, "max_temperature"},
		"taken out":                  {"", 70, true, ofFile, "max_temperature sandbox"},
		"the volunteer's flags win":  {both, 90, false, ofFlag, ""},
		"a project's stricter flags": {"max_temperature = 70", 60, true, "", ""},
		"a project's higher limit":   {both, 90, true, "", "max_temperature"},
	} {
		dir := t.TempDir()
		testkit.Check(t, os.WriteFile(filepath.Join(dir, "allot.toml"), []byte(c.file), 0o644))
		given := ledger.Given{Project: "p", Sandbox: c.sandbox, SandboxFrom: c.from, TemperatureFrom: c.from}
		pending, err := findPending(dir, []ledger.Entry{{MaxTemperature: c.limit, Given: given}, {Task: "of an older Allot"}})
		var got []string
		for _, p := range pending {
			if got = append(got, p.Setting); len(p.Tasks) != 1 {
				t.Errorf("%s: %+v", name, p)
			}
		}
		if strings.Join(got, " ") != c.want || err != nil {
			t.Errorf("%s: got %+v, %v; want %s", name, pending, err, c.want)
		}
	}
}

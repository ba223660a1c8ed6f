package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/testkit"
)

func load(t *testing.T, name, text string) (Settings, error) {
	dir := t.TempDir()
	testkit.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	return Load(dir)
}

func TestAFileIsReadAsPeopleSaveIt(t *testing.T) {
	const plain = "max_temperature = 80\nsandbox = true\n"
	for _, text := range []string{
		plain, "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), "\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00",
		"# für den Sommer\nversion = 1\n  Sandbox=true # all\nMAX_TEMPERATURE = 80.0",
	} {
		if s, err := load(t, FileName, text); err != nil || s != (Settings{Found: true, MaxTemperature: 80, Sandbox: true}) {
			t.Errorf("%q: %+v, %v", text, s, err)
		}
	}
	if s, err := Load(t.TempDir()); err != nil || s != (Settings{}) {
		t.Errorf("with no file: %+v, %v", s, err)
	}
}

func TestAMistakeNamesItsLineAndRemedy(t *testing.T) {
	for text, want := range map[string]string{
		"\nmax_temperature = 176":         "allot.toml:2: max_temperature is 176; give degrees Celsius from 30 to 110",
		"max_temperature = 0":             "leave the line out",
		"max_temperature = '80'":          "without quotes",
		"max_temperature = 80C":           `allot.toml:1: cannot read "max_temperature = 80C"; write max_temperature = 80`,
		"# hot\n--max-temperature 75":     "allot.toml:2: cannot read \"--max-temperature 75\"; write max_temperature = 75",
		"max_temperature: 176 F":          "write max_temperature = 80",
		"sandbox = True":                  "write sandbox = true, or false",
		"sandbox = true\nsandbox = false": "already been defined",
		"sandbox = 1":                     "true or false",
		"max-temperature = 80":            `did you mean "max_temperature"?`,
		"max_temp = 80":                   `did you mean "max_temperature"?`,
		"[allot]\nsandbox = true":         "allot.toml:2: sandbox has no effect under [allot]; move it",
		"version = 2":                     "newer than this Allot",
		strings.Repeat("#", 1<<20+1):      "limit of 1 MiB",
	} {
		if s, err := load(t, FileName, text); !strings.Contains(fmt.Sprint(err), want) || s.Sandbox || s.MaxTemperature != 0 {
			t.Errorf("%.40q: %+v, %v", text, s, err)
		}
	}
}

func TestWhatMayBeForANewerAllotIsNoMistake(t *testing.T) {
	for _, line := range []string{"quiet_hours = 7", "sandbox_network = false", "max_temperature_gpu = 70", "[gpu]\nfan = 1"} {
		if s, err := load(t, FileName, "sandbox = true\n"+line); err != nil || !s.Sandbox || !strings.HasPrefix(fmt.Sprint(s.Ignored), "allot.toml:2: ") {
			t.Errorf("%q: %+v, %v", line, s, err)
		}
	}
	if s, err := load(t, FileName+".txt", "sandbox = true"); err != nil || !strings.Contains(fmt.Sprint(s.Ignored), "rename") {
		t.Errorf("as Notepad names it: %+v, %v", s, err)
	}
}

func TestLinesThatEndInABareCRAreNotBlamedOnTheirKey(t *testing.T) {
	if _, err := Parse([]byte("max_temperature = 80\rsandbox = true\r")); err == nil || !strings.Contains(err.Error(), "save the file") {
		t.Errorf("got %v", err)
	}
}

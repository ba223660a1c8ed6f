package frontend

import (
	"testing"

	"allot/internal/settings"
	"allot/internal/terms"
)

func TestOnlyTheVolunteersOwnFlagLoosensTheirFile(t *testing.T) {
	both := []string{"max-temperature", "sandbox"}
	const inFile, byFlag = "max_temperature in allot.toml", "--allot-max-temperature"
	for name, c := range map[string]struct {
		flag    float64
		whose   terms.VolunteerFlags
		want    terms.TemperatureLimit
		sandbox bool
	}{
		"no flag":                {0, terms.VolunteerFlags{}, terms.TemperatureLimit{Celsius: 80, Setting: inFile, FromFile: true}, true},
		"the project's, higher":  {90, terms.VolunteerFlags{}, terms.TemperatureLimit{Celsius: 80, Setting: inFile, FromFile: true}, true},
		"the project's, lower":   {70, terms.VolunteerFlags{}, terms.TemperatureLimit{Celsius: 70, Setting: byFlag}, true},
		"the volunteer's":        {90, terms.VolunteerFlags{Certain: both}, terms.TemperatureLimit{Celsius: 90, Setting: byFlag}, false},
		"perhaps theirs, before": {90, terms.VolunteerFlags{Likely: both}, terms.TemperatureLimit{Celsius: 80, Setting: inFile, FromFile: true}, true},
	} {
		o := Order{options: Options{AsWrapper: true, MaxTemperature: c.flag, Volunteer: c.whose}}
		o.file.Settings = settings.Settings{MaxTemperature: 80, Sandbox: true}
		if sandbox, fromFile, _ := o.sandbox(); o.temperatureLimit() != c.want || fromFile != c.sandbox || sandbox != c.sandbox {
			t.Errorf("%s: %+v, sandbox %v", name, o.temperatureLimit(), sandbox)
		}
	}
}

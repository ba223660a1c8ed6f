package settings

import (
	"strings"
	"testing"

	"allot/internal/terms"
	"allot/internal/testkit/fuzzing"
)

func FuzzSettings(f *testing.F) {
	for _, text := range []string{
		"max_temperature = 80\nsandbox = true\n", "\ufeffMax_Temperature = 80C # hot\r\n", "\xff\xfes\x00=\x001\x00",
		"[allot]\nsandbox = 1\n", "max_temprature = nan\nnewer = [1]\nversion = 2\n",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var s Settings
		var err error
		fuzzing.Proportionate(t, text, func() { s, err = Parse([]byte(text)) })
		if err != nil {
			if fuzzing.Located(t, err.Error(), FileName, text); s != (Settings{Found: true}) {
				t.Fatalf("a refused file has set %+v", s)
			}
			return
		}
		if s.Ignored != nil {
			fuzzing.Located(t, s.Ignored.Error(), FileName, text)
		}
		if limit := s.MaxTemperature; limit != 0 && !(limit >= terms.LowestTemperatureLimit && limit <= terms.HighestTemperatureLimit) {
			t.Fatalf("the limit is %v", limit)
		}
		if !strings.HasPrefix(text, "\xff\xfe") && !strings.HasPrefix(text, "\xfe\xff") {
			again, err := Parse([]byte(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", "\r\n") + "\r\n# end"))
			if err != nil || again.MaxTemperature != s.MaxTemperature || again.Sandbox != s.Sandbox {
				t.Fatalf("with Windows line endings and a comment it gives %+v, %v", again, err)
			}
		}
	})
}

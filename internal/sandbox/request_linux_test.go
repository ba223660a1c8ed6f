package sandbox

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/testkit/seeded"
)

func TestARequestArrivesWhole(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		text := rapid.Map(rapid.SliceOf(rapid.Byte()), func(data []byte) string { return string(data) })
		var sent request
		sent.want, sent.cpus = text.Draw(t, "want"), text.Draw(t, "cpus")
		for _, part := range []any{&sent.policy, &sent.image} { // by reflection, so that a new field cannot be forgotten
			for field, value := range reflect.ValueOf(part).Elem().Fields() {
				switch {
				case field.Name == "Network", field.Name == "Streams": // the keeper needs neither
				case value.Kind() == reflect.Bool:
					value.SetBool(rapid.Bool().Draw(t, field.Name))
				case value.Kind() == reflect.String:
					value.SetString(text.Draw(t, field.Name))
				default:
					value.Set(reflect.ValueOf(append([]string(nil), rapid.SliceOf(text).Draw(t, field.Name)...)))
				}
			}
		}
		line := sent.line()
		if got := parseRequest(line); strings.Count(line, "\n") != 1 || !reflect.DeepEqual(got, sent) {
			t.Fatalf("%s arrives as %+v", line, got)
		}
	})
}

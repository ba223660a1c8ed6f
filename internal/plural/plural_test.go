package plural

import "testing"

func TestOnlyOneIsSingular(t *testing.T) {
	for want, got := range map[string]string{
		"1 worker": Of(1, "worker"), "0 workers": Of(0, "worker"), "2 processes": Of(2, "process"), "3 entries": Of(3, "entry"),
		"1000000 units": Of(1_000_000, "unit"), "2 more warnings": Of(2, "more warning"),
		"1 CPU": Of(1.0, "CPU"), "0.5 CPUs": Of(0.5, "CPU"), "1.5 CPUs": Of(1.5, "CPU"), "1 day": Of(1+1e-12, "day"),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

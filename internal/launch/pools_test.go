package launch

import "testing"

func TestNumexprIsAskedForNoMoreThanItsLimit(t *testing.T) {
	for threads, want := range map[int]string{8: "8", 128: "64"} {
		e := environment{}
		if e.sizePools(threads, threads); e["NUMEXPR_NUM_THREADS"] != want {
			t.Errorf("%d threads: got %v", threads, e)
		}
	}
}

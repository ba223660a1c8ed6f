package topology

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestListsAreReadAndWrittenAsLinuxDoes(t *testing.T) {
	for text, ids := range map[string][]int{"": nil, "0": {0}, "0-1": {0, 1}, "0-2,8,10-11": {0, 1, 2, 8, 10, 11}, "8191": {8191}} {
		if got := ParseList(text + "\n"); !slices.Equal(got, ids) {
			t.Errorf("%q is read as %v", text, got)
		}
		if got := FormatList(ids); got != text {
			t.Errorf("%v is written as %q", ids, got)
		}
	}
}

func TestABadListIsEmpty(t *testing.T) {
	for _, text := range []string{"(null)", "0,", "0,,1", "-1", "0-", "0-1-2", "0,3-1", "1,0--1", "0 1", "8192", "0-99999999999"} {
		if got := ParseList(text); got != nil {
			t.Errorf("%q is read as %v", text, got)
		}
	}
}

func TestAnySetSurvivesAList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		ids := make([]int, random.IntN(40))
		for i := range ids {
			ids[i] = random.IntN(48)
		}
		given, want := slices.Clone(ids), slices.Compact(slices.Sorted(slices.Values(ids)))
		if text := FormatList(ids); !slices.Equal(ParseList(text), want) || !slices.Equal(ids, given) {
			t.Fatalf("%v is written as %q, and is then %v", given, text, ids)
		}
	}
}

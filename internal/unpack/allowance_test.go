package unpack

import (
	"fmt"
	"strings"
	"testing"

	"allot/internal/cache"
	"allot/internal/diskfull"
	"allot/internal/terms"
)

func TestRoomWithinThePreferences(t *testing.T) {
	const gib = 1 << 30
	type preferences = terms.DiskPreferences
	// BOINC uses 8 GiB of a disk of 100 GiB, on which 20 GiB are free.
	for _, c := range []struct {
		name        string
		preferences preferences
		need        cache.Need
		want        string // empty: it fits
	}{
		{"just within a size", preferences{MaxUsedGB: 10}, cache.Need{Counted: 2 * gib}, ""},
		{"just past it", preferences{MaxUsedGB: 10}, cache.Need{Counted: 2*gib + 1}, `"use no more than 10 GB" leaves 2.00 GiB`},
		{"past it already", preferences{MaxUsedGB: 0.5}, cache.Need{Counted: gib}, `"use no more than 0.5 GB" leaves 0 B`},
		{"nothing to add", preferences{MaxUsedGB: 0.5}, cache.Need{}, ""},
		{"just within a share", preferences{MaxUsedPercent: 12, DiskSize: 100 * gib}, cache.Need{Counted: 4 * gib}, ""},
		{"past a share", preferences{MaxUsedPercent: 12, DiskSize: 100 * gib}, cache.Need{Counted: 5 * gib, Partial: true},
			`"use no more than 12% of the disk" leaves 4.00 GiB, and this task's shared files need at least 5.00 GiB; raise it`},
		{"a share of an unknown size", preferences{MaxUsedPercent: 12}, cache.Need{Counted: 5 * gib}, ""},
		{"hard links take no free space", preferences{MinFreeGB: 17}, cache.Need{Counted: 50 * gib, Written: 3 * gib}, ""},
		{"too little stays free", preferences{MinFreeGB: 17}, cache.Need{Counted: 50 * gib, Written: 4 * gib},
			`"leave at least 17 GB free" leaves 3.00 GiB, and this task's shared files need 4.00 GiB; free some space`},
		{"the tightest is named", preferences{MaxUsedGB: 11, MaxUsedPercent: 9, DiskSize: 100 * gib, MinFreeGB: 18}, cache.Need{Counted: 5 * gib, Written: 5 * gib}, "9%"},
	} {
		err := allowance{preferences: c.preferences, used: 8 * gib, free: 20 * gib}.check(c.need)
		if (err == nil) != (c.want == "") || !strings.Contains(diskfull.PreferenceIn(fmt.Sprint(err)), c.want) || diskfull.Caused(err) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
	if err := (allowance{free: gib}).check(cache.Need{Written: gib + 1}); !diskfull.Caused(err) || diskfull.PreferenceIn(err.Error()) != "" {
		t.Errorf("with no preference, got %v, want a full disk", err)
	}
}

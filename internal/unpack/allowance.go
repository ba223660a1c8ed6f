package unpack

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"allot/internal/cache"
	"allot/internal/diskfull"
	"allot/internal/terms"
)

// allowance is how much the volunteer's disk preferences let a new cache entry take.
type allowance struct {
	preferences terms.DiskPreferences
	used        float64 // by BOINC, without the entry
	free        float64 // on the cache's disk, without the entry
}

// check returns a *shortage for the preference that the need passes by most, or nil if it fits.
func (r allowance) check(need cache.Need) error {
	const gigabyte = humanize.GiByte // as the client reads its preferences
	p := r.preferences
	var worst *shortage
	consider := func(limit shortage) {
		limit.left = math.Floor(max(0, limit.left))
		if limit.missing() > 0 && (worst == nil || limit.missing() > worst.missing()) {
			worst = &limit
		}
	}
	if p.MaxUsedGB > 0 {
		consider(shortage{need, need.Counted, p.MaxUsedGB*gigabyte - r.used, "use no more than %s GB", p.MaxUsedGB, raiseIt})
	}
	if p.MaxUsedPercent > 0 && p.DiskSize > 0 {
		consider(shortage{need, need.Counted, p.DiskSize*p.MaxUsedPercent/100 - r.used, "use no more than %s%% of the disk", p.MaxUsedPercent, raiseIt})
	}
	consider(shortage{need, need.Written, r.free - p.MinFreeGB*gigabyte, "leave at least %s GB free", p.MinFreeGB, lowerIt})
	if worst == nil {
		return nil
	}
	return worst
}

const (
	raiseIt = "raise it in BOINC's computing preferences"
	lowerIt = "free some space, or lower it in BOINC's computing preferences"
)

// shortage says that an entry does not fit within one of the preferences.
type shortage struct {
	need    cache.Need
	bytes   uint64  // the part of need that this preference counts
	left    float64 // what the preference leaves
	wording string  // of the preference, with a place for its value
	value   float64 // 0: there is no preference, and the disk itself is too small
	remedy  string
}

func (s *shortage) missing() float64 { return float64(s.bytes) - s.left }

// Error is short, since the client shows 254 bytes of the reason for a wait.
func (s *shortage) Error() string {
	needed, left := humanize.IBytesN(s.bytes, 3), humanize.IBytesN(uint64(s.left), 3)
	if s.need.Partial {
		needed = "at least " + needed
	}
	if s.value == 0 {
		return fmt.Sprintf("it needs %s, and %s is free", needed, left)
	}
	return fmt.Sprintf("%s%q leaves %s, and this task's shared files need %s; %s",
		diskfull.PreferenceWords, fmt.Sprintf(s.wording, humanize.Ftoa(s.value)), left, needed, s.remedy)
}

// Unwrap makes a shortage that no preference causes count as a full disk.
func (s *shortage) Unwrap() error {
	if s.value == 0 {
		return errDiskFull
	}
	return nil
}

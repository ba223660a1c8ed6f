package topology

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// mostCPUs is the most that Linux can be built for.
const mostCPUs = 8192

// ParseList reads a list of CPUs as Linux writes it, such as "0-3,8". It returns nil for anything else.
func ParseList(text string) (ids []int) {
	for part := range strings.SplitSeq(strings.TrimSpace(text), ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if firstErr != nil || lastErr != nil || first > last || last >= mostCPUs {
			return nil
		}
		for id := first; id <= last; id++ {
			ids = append(ids, id)
		}
	}
	return ids
}

// FormatList is the reverse of ParseList.
func FormatList(ids []int) string {
	var parts []string
	for ids = slices.Compact(slices.Sorted(slices.Values(ids))); len(ids) > 0; {
		run := 1
		for run < len(ids) && ids[run] == ids[0]+run {
			run++
		}
		if run == 1 {
			parts = append(parts, strconv.Itoa(ids[0]))
		} else {
			parts = append(parts, fmt.Sprintf("%d-%d", ids[0], ids[run-1]))
		}
		ids = ids[run:]
	}
	return strings.Join(parts, ",")
}

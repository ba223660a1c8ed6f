package topology

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Describe returns these CPUs of this host.
func Describe(ids []int) []CPU { return fromSysfs(os.DirFS("/sys"), ids) }

// IdleTime returns how long these CPUs have been idle since the host started, together. It is 0 if that is unknown.
func IdleTime(ids []int) (idle time.Duration) {
	const idleField, waitForIOField, tick = 4, 5, 10 * time.Millisecond
	stat, _ := os.ReadFile("/proc/stat")
	for line := range strings.Lines(string(stat)) {
		if !strings.HasPrefix(line, "cpu") {
			break
		}
		fields := strings.Fields(line)
		if id, err := strconv.Atoi(fields[0][len("cpu"):]); err == nil && len(fields) > waitForIOField && slices.Contains(ids, id) {
			for _, field := range fields[idleField : waitForIOField+1] {
				ticks, _ := strconv.ParseInt(field, 10, 64)
				idle += time.Duration(ticks) * tick
			}
		}
	}
	return idle
}

package job

import (
	"strings"
	"testing"
	"time"

	"github.com/dlclark/regexp2"
)

func TestEndlessPatternFailsByItsCPUTime(t *testing.T) {
	const limit = 50 * time.Millisecond
	before := cpuTime()
	_, err := matchWithin(regexp2.MustCompile("^(a+)+$", regexp2.ECMAScript), strings.Repeat("a", 80)+"b", limit)
	if used := cpuTime() - before; err == nil || !strings.Contains(err.Error(), "(a+)+") || used < limit {
		t.Errorf("got %v after %v of CPU time", err, used)
	}
}

package fit

import (
	"strings"
	"testing"
	"time"

	"allot/internal/testkit"
	"allot/internal/testkit/drmtree"
)

func TestAHotCardSlowsTheTaskThoughTheClientReadsNoStatus(t *testing.T) {
	h := newTreeHost(t, amdRecord(0, "Hot", 16<<30))
	h.Add(drmtree.RX6800XT.With(drmtree.Files{drmtree.Hwmon + "temp1_input": 81000}), "0000:03:00.0")
	s := h.cardSlot("ATI", 0, holds(t, 10))
	s.Poll = time.Hour
	s.start("--allot-max-temperature", "80")
	testkit.WaitFor(t, "the task to be slowed", func() bool { return strings.Contains(s.Stderr(), "the card is at 81 C") })
}

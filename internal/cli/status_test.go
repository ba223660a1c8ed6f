package cli

import (
	"strings"
	"testing"

	"allot/internal/ledger"
)

func TestAStatusRowIsOneLineOfPlainText(t *testing.T) {
	var out strings.Builder
	printTasks(&out, []ledger.Entry{{Task: "a\x1b[2J", Slot: "/b\n\tc", State: ledger.Running, CPUs: 1.0 / 3}})
	_, row, _ := strings.Cut(strings.TrimSpace(out.String()), "\n")
	if !printable(row) || !strings.Contains(row, " 0.00/0.3333 ") || !strings.Contains(row, " 0 B/- ") {
		t.Errorf("got %q", row)
	}
}

package outbox

import (
	"slices"
	"testing"

	"allot/internal/ending"
)

// A project's own handler may depend on any part of this text.
func TestTheCreditMessageKeepsItsReleasedForm(t *testing.T) {
	task := newTestTask(t)
	task.payEveryMinute()
	task.now.State.Wall, task.now.State.Step.Fraction, task.now.State.Progress = 60, 0.5, 0.25
	task.send()
	task.restart()
	task.now.State.Wall = 100
	err := task.finish(ending.Done())
	want := []string{
		"<variety>allot_credit</variety>\n<runtime>60.000000</runtime>\n<credit>25.000000</credit>\n" +
			"<total_credit>25.000000</total_credit>\n<fraction_done>0.250000</fraction_done>\n",
		"<variety>allot_credit</variety>\n<runtime>40.000000</runtime>\n<credit>75.000000</credit>\n" +
			"<total_credit>100.000000</total_credit>\n<fraction_done>1.000000</fraction_done>\n",
	}
	if err != nil || !slices.Equal(task.client.received, want) {
		t.Errorf("Finish = %v, and the server got %q", err, task.client.received)
	}
}

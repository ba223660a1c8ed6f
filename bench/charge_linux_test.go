package main

import "testing"

func TestATaskIsChargedItsGrantOrWhatItTookBeyondThat(t *testing.T) {
	if idle := (cost{seconds: 10, cpu: 3}).charge(0.5); idle != 5 {
		t.Errorf("a task that left some of its grant unused is charged %g", idle)
	}
	if ahead := (cost{seconds: 10, cpu: 6}).charge(0.5); ahead != 6 {
		t.Errorf("a task that ended ahead of its grant is charged %g", ahead)
	}
}

//go:build cgo

package fit

import (
	"fmt"
	"testing"
	"time"
)

func TestWhatTheDesktopHoldsKeepsNoTaskFromItsCard(t *testing.T) {
	h := gpuHost(t)
	for _, first := range []bool{true, false} {
		s := h.gpuSlot(2, holds(t, 10)+"gpu_memory = '4GB'")
		s.Write("desktop", "x")
		if s.start(); s.admitted() != first {
			t.Errorf("the first task must run and the second wait for it; this is the first: %v", first)
		}
	}
}

func TestALongWaitForACardIsToldOnceAndEndsInTime(t *testing.T) {
	s := gpuHost(t).gpuSlot(1, holds(t, 10)+"gpu_memory = '10GB'") // other programs hold 5 GB of 12
	s.Init.Extra = fmt.Sprintf("<computation_deadline>%d</computation_deadline>", time.Now().Add(72*time.Hour).Unix())
	for exits := range 8 {
		if s.mustWait(exits == 6); exits == 6 {
			s.mustSay(temporaryExit, "needs 10 GB, and 7 GB is free on the Middle 12G. Close other programs that use the card, to free 3 GB more.")
		}
	}
	s.Init.Extra = fmt.Sprintf("<computation_deadline>%d</computation_deadline>", time.Now().Unix())
	if exit := s.start().Wait(); exit.Code != 205 {
		t.Errorf("%+v", exit)
	}
	s.mustSay("boinc_finish_called", "gives up", "another host")
}

func TestAVolunteersMissingCardMakesTheTaskWait(t *testing.T) {
	h := gpuHost(t)
	if exit := h.gpuSlot(0, holds(t, 10)).start("--allot-gpu", "7").Wait(); exit.Code != 206 {
		t.Errorf("the project's flag: %+v", exit)
	}
	h.setCmdline("--allot-gpu 7")
	s := h.gpuSlot(0, holds(t, 10))
	s.mustWait(true, "--allot-gpu", "7")
	s.mustSay(temporaryExit, "--allot-gpu", "there is no GPU 7")
}

package wine

import "testing"

func TestWindowsSaysThatItHasNoSandbox(t *testing.T) {
	s := newSlot(t)
	const step = "[[step]]\ncommand = ['app', 'describe', 'ran.json']\n"
	for _, job := range []string{step + "[sandbox]\nrequired = true", step + "image = 'app.tar'"} {
		s.write("job.toml", job)
		_, errors, status := s.allot("run")
		if s.expectIn(errors, "Windows has no sandbox, and cannot run an image"); status != 1 || s.exists("ran.json") {
			t.Errorf("the status is %d, or the step has run", status)
		}
	}
	s.write("job.toml", step)
	_, errors, status := s.allot("run", "--sandbox")
	if s.expectIn(errors, "there is no sandbox on Windows", `"sandbox":{"files":"open","network":"open","signals":"open"`); status != 0 || !s.exists("ran.json") {
		t.Errorf("the status is %d, or the step has not run", status)
	}
}

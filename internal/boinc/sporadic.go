package boinc

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"allot/internal/taskfiles"
	"allot/internal/textfile"
)

// sporadic relays a sporadic app's state through two slot files that hold one number each. A nil
// one does nothing.
type sporadic struct{ toApp, toClient int }

const toAppFile, fromAppFile = "ca", "ac"

// RelaySporadic starts relaying. Call it with a nil Client too: the app expects the files.
func (c *Client) RelaySporadic() error {
	file, err := taskfiles.OpenFile(fromAppFile, os.O_CREATE|os.O_RDONLY|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return err
	}
	file.Close()
	const doNotCompute = 1
	s := &sporadic{}
	if c != nil {
		c.sporadic = s
	}
	return s.write(doNotCompute)
}

// write works in place, since an app may keep the file open.
func (s *sporadic) write(state int) error {
	file, err := taskfiles.OpenFile(toAppFile, os.O_CREATE|os.O_WRONLY, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err = fmt.Fprintf(file, "%d\n", state); err == nil {
		s.toApp = state
	}
	return err
}

func (s *sporadic) relayToApp(heartbeat string) {
	var state int
	_, value, _ := strings.Cut(heartbeat, "<sporadic_ca>")
	if _, err := fmt.Sscanf(value, "%d", &state); s != nil && err == nil && state != s.toApp {
		_ = s.write(state) // the next heartbeat tries again
	}
}

func (s *sporadic) fromApp() string {
	if s == nil {
		return ""
	}
	text, _ := textfile.ReadUpTo(fromAppFile, 1<<20)
	_, _ = fmt.Sscanf(string(text), "%d", &s.toClient) // a half-written file keeps the last state
	if s.toClient == 0 {
		return ""
	}
	return fmt.Sprintf("<sporadic_ac>%d</sporadic_ac>\n", s.toClient)
}

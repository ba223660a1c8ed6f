package rehearsal

import (
	"os"
	"path/filepath"
	"strings"
)

const programEnding = ".exe"

var allotFlags []string

// bareEnvironment has only what Windows needs to start a program.
func bareEnvironment(s *scratch, hostFolders []string) []string {
	windows := os.Getenv("SystemRoot")
	return []string{
		"PATH=" + strings.Join(append(hostFolders, filepath.Join(windows, "System32"), windows), ";"),
		"SystemRoot=" + windows, "ComSpec=" + os.Getenv("ComSpec"), "PATHEXT=" + os.Getenv("PATHEXT"), "TEMP=" + s.temp(), "TMP=" + s.temp(),
	}
}

func (*scratch) handOver([]string) (staysRoot bool) { return false }

// No program has a root of its own here.
func (ownRoot) isImage() bool          { return false }
func (ownRoot) isReadOnly(string) bool { return false }

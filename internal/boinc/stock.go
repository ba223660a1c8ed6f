package boinc

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"time"

	"allot/internal/atomicfile"
	"allot/internal/textfile"
)

// The files that the stock wrapper keeps in the slot, and that projects and their apps rely on.
const (
	// WrapperCheckpointFile counts the finished tasks of a job.xml.
	WrapperCheckpointFile = "wrapper_checkpoint.txt"
	// InitialFilesFile lists the names that were there before the first task, which zipping leaves out.
	InitialFilesFile   = "initial_file_list"
	graphicsStatusFile = "graphics_status.xml"
)

// WrapperCheckpoint is the stock wrapper's state.
type WrapperCheckpoint struct {
	Tasks        int
	CPU, RunTime float64
}

// ReadWrapperCheckpoint returns false for a missing or torn file.
func ReadWrapperCheckpoint() (c WrapperCheckpoint, ok bool) {
	text, _ := textfile.ReadUpTo(WrapperCheckpointFile, 1<<20)
	_, err := fmt.Sscan(string(text), &c.Tasks, &c.CPU, &c.RunTime)
	return c, err == nil && c.Tasks >= 0 && c.CPU >= 0 && c.CPU < 1e12 && c.RunTime >= 0 && c.RunTime < 1e12
}

// Write replaces the file. It does not sync, as Allot's own state is what counts.
func (c WrapperCheckpoint) Write() error {
	return atomicfile.Replace(WrapperCheckpointFile, fmt.Appendf(nil, "%d %f %f\n", c.Tasks, c.CPU, c.RunTime))
}

// InitialFilesText is InitialFilesFile with these names. One with a line break is left out, as it would read as two.
func InitialFilesText(names []string) (text []byte) {
	for _, name := range names {
		if !strings.ContainsAny(name, "\r\n") {
			text = append(append(text, name...), '\n')
		}
	}
	return text
}

// InitialFiles returns the names in InitialFilesFile, or none if it is torn or has a zeroed stretch.
func InitialFiles() []string {
	text, _ := os.ReadFile(InitialFilesFile)
	if !bytes.HasSuffix(text, []byte("\n")) || bytes.IndexByte(text, 0) >= 0 {
		return nil
	}
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
}

// GraphicsStatus is what a screen saver shows.
type GraphicsStatus struct {
	CPU, Elapsed, Fraction                                float64
	NoHeartbeat, Suspended, Quit, Abort, NetworkSuspended bool
}

// Write replaces graphics_status.xml.
func (g GraphicsStatus) Write() error {
	var text bytes.Buffer
	number := func(tag string, value float64) { fmt.Fprintf(&text, "    <%s>%f</%[1]s>\n", tag, value) }
	flag := func(tag string, set bool) {
		fmt.Fprintf(&text, "        <%s>%d</%[1]s>\n", tag, map[bool]int{true: 1}[set])
	}
	text.WriteString("<graphics_status>\n")
	number("updated_time", float64(time.Now().UnixMicro())/1e6)
	number("cpu_time", g.CPU)
	number("elapsed_time", g.Elapsed)
	number("fraction_done", g.Fraction)
	text.WriteString("    <boinc_status>\n")
	flag("no_heartbeat", g.NoHeartbeat)
	flag("suspended", g.Suspended)
	flag("quit_request", g.Quit)
	flag("abort_request", g.Abort)
	flag("network_suspended", g.NetworkSuspended)
	text.WriteString("    </boinc_status>\n</graphics_status>\n")
	return atomicfile.Replace(graphicsStatusFile, text.Bytes())
}

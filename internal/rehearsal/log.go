package rehearsal

import (
	"io"
	"os"
	"slices"
	"strings"

	"allot/internal/console"
	"allot/internal/report"
	"allot/internal/steps"
)

// mostLogBytes bounds one reading of the log, which a program may flood.
const mostLogBytes = 1 << 20

// logReader follows the task's log as it grows, since Allot may later cut out its middle.
type logReader struct {
	offset    int64
	leftovers []string // Allot's messages about processes that a step has left running
	// closedEntries are its messages about entries of the sandbox's read and write that it has left out.
	closedEntries []string
	// shellErrors may say that a program is missing. A script goes on after that, and can end well.
	shellErrors []string
}

func (l *logReader) read() {
	text := readLog(&l.offset)
	for line := range strings.Lines(text) {
		const mostShellErrors = 100
		if strings.HasSuffix(line, " not found\n") && len(l.shellErrors) < mostShellErrors {
			l.shellErrors = append(l.shellErrors, strings.Clone(line))
		}
		_, message, isWarning := strings.Cut(strings.TrimSpace(line), " allot: warning: ")
		if isWarning && steps.TellsOfLeftovers(message) && !slices.Contains(l.leftovers, message) {
			l.leftovers = append(l.leftovers, message)
		}
		entry, isOfSandbox := strings.CutPrefix(message, "sandbox: ")
		if isOfSandbox && (strings.HasPrefix(entry, "read ") || strings.HasPrefix(entry, "write ")) && !slices.Contains(l.closedEntries, entry) {
			l.closedEntries = append(l.closedEntries, entry)
		}
	}
}

// readLog returns the whole lines after offset, and moves that past them.
func readLog(offset *int64) string {
	file, err := os.Open(logFile)
	if err != nil {
		return ""
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	if size < *offset { // it has been cut
		*offset = 0
	}
	*offset = max(*offset, size-mostLogBytes)
	data, _ := io.ReadAll(io.NewSectionReader(file, *offset, size-*offset))
	text := string(data)
	text = text[:strings.LastIndexByte(text, '\n')+1]
	*offset += int64(len(text))
	return text
}

// lastErrorLines returns the end of what the programs have written to the log.
func lastErrorLines() (lines []string) {
	const mostLines, mostBytes = 12, 300
	for line := range strings.Lines(console.WithoutLog(readLog(new(int64)))) {
		if line = strings.TrimRight(line, "\r\n "); line != "" && !strings.HasPrefix(line, report.LinePrefix) {
			lines = append(lines, strings.ToValidUTF8(line[:min(len(line), mostBytes)], ""))
		}
	}
	return lines[max(0, len(lines)-mostLines):]
}

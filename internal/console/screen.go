package console

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"allot/internal/plural"
	"allot/internal/proc"
)

// Screen is standard error. On a terminal it keeps a live progress line below all other output;
// elsewhere progress is a plain line now and then.
type Screen struct {
	file *os.File
	bar  *progressbar.ProgressBar // nil off a terminal

	owner int // the process that a shell puts in the foreground

	// A terminal that Ctrl-S has stopped, or a full pipe, must not stop the loop that holds the task to
	// its limits. So another goroutine writes, unless this is a regular file.
	writes           chan func()
	drawn, inMidLine bool         // that goroutine's
	dropped          atomic.Int64 // lines that found no room

	plainAt       time.Time
	plainFraction float64
}

const barSteps = 1000

// NewScreen writes to file. With live false it never draws.
func NewScreen(file *os.File, live bool, owner int) *Screen {
	s := &Screen{file: file, owner: owner, plainAt: time.Now()}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		s.writes = make(chan func(), 4096)
		go func() {
			for write := range s.writes {
				write()
			}
		}()
	}
	if live && IsTerminal(file) && os.Getenv("TERM") != "dumb" {
		s.bar = progressbar.NewOptions(barSteps, progressbar.OptionSetWriter(file),
			progressbar.OptionSetWidth(12), progressbar.OptionUseANSICodes(true),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionThrottle(0))
	}
	return s
}

// IsTerminal reports whether file is one.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// Live reports whether there is a progress line, which other output must go through ForPrograms to avoid.
func (s *Screen) Live() bool { return s.bar != nil }

// Write never waits for a reader. It drops text if thousands of lines are already waiting, and says so later.
func (s *Screen) Write(text []byte) (int, error) {
	if s.writes == nil {
		return s.file.Write(text)
	}
	text = bytes.Clone(text)
	select {
	case s.writes <- func() { s.put(text) }:
	default:
		s.dropped.Add(1)
	}
	return len(text), nil
}

func (s *Screen) put(text []byte) {
	if s.drawn {
		fmt.Fprint(s.file, "\r\x1b[K")
	}
	s.drawn, s.inMidLine = false, !bytes.HasSuffix(text, []byte("\n"))
	out := Patient(s.file)
	_, _ = out.Write(text)
	if len(s.writes) == 0 && s.dropped.Load() > 0 {
		fmt.Fprintf(out, "allot: warning: dropped %s of this log, since nobody read it\n", plural.Of(int(s.dropped.Swap(0)), "line"))
	}
}

// ForPrograms returns a writer that waits, so that a slow reader slows a program and loses nothing.
func (s *Screen) ForPrograms() io.Writer { return waitingWriter{s} }

type waitingWriter struct{ *Screen }

func (w waitingWriter) Write(text []byte) (int, error) {
	if w.writes == nil {
		return w.file.Write(text)
	}
	done := make(chan struct{})
	w.writes <- func() { w.put(text); close(done) }
	<-done
	return len(text), nil
}

// Close waits until all is written: for a while, or if patient until a signal asks Allot to stop.
func (s *Screen) Close(patient bool) {
	done := make(chan struct{})
	go func() { _, _ = s.ForPrograms().Write(nil); close(done) }()
	var signals <-chan os.Signal
	for timeout := time.After(2 * time.Second); ; {
		select {
		case <-done:
			return
		case <-timeout:
			if !patient {
				return
			}
			signals = proc.Listen()
		case sig := <-signals:
			if proc.Meaning(sig) == proc.StopAsked {
				return
			}
		}
	}
}

// Show draws the progress line. Off a terminal it returns a plain line to log, when one is due.
func (s *Screen) Show(fraction float64, details string) (plain string) {
	if s.bar == nil {
		age, gain := time.Since(s.plainAt), fraction-s.plainFraction
		if (gain < 0.1 || age < 900*time.Millisecond) && (gain < 0.01 || age < 30*time.Second) && age < 10*time.Minute {
			return ""
		}
		s.plainAt, s.plainFraction = time.Now(), fraction
		return fmt.Sprintf("%d%% %s", int(fraction*100), details)
	}
	if len(s.writes) == 0 {
		s.writes <- func() { s.draw(fraction, details) }
	}
	return ""
}

// draw overwrites neither a program's own unfinished line nor a shell's prompt.
func (s *Screen) draw(fraction float64, details string) {
	if s.inMidLine || !inForeground(s.file, s.owner) {
		return
	}
	const barColumns = 22
	details = strings.ReplaceAll(Visible(details), "\t", " ") // a tab would make the line wrap
	if width, _, err := term.GetSize(int(s.file.Fd())); err == nil && width > barColumns {
		details = fmt.Sprintf("%.*s", width-barColumns, details)
	}
	s.bar.Describe(details)
	_ = s.bar.Set(int(fraction * barSteps))
	s.drawn = true
}

package output

import (
	"bytes"
	"io"
	"os"
	"time"
	"unicode/utf8"
)

// Uploaded is how much of its log's end the client sends to the project.
const Uploaded = 63 << 10

const (
	// A log may take this share of the task's disk bound, within these sizes.
	shareOfBound       = 0.05
	smallest, largest  = 4 * Uploaded, 16 << 20
	keptStart, keptEnd = 8 << 10, Uploaded + Kept
	cutMark            = "[allot: output was cut here]\n"
)

// Log is stderr.txt, to which Allot and its programs append. A nil Log does nothing.
type Log struct {
	file    *os.File // not for appending, so that it can write in place
	removed int64
	cutAt   time.Time
}

// OpenLog returns nil unless stream goes to the file at path.
func OpenLog(path string, stream *os.File) *Log {
	named, _ := os.Stat(path)
	if own, _ := stream.Stat(); !os.SameFile(named, own) || !own.Mode().IsRegular() {
		return nil
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	return &Log{file: file}
}

func (l *Log) size() int64 {
	size, _ := l.file.Seek(0, io.SeekEnd)
	return size
}

// written counts all bytes so far, those that were cut out too.
func (l *Log) written() int64 { return l.size() + l.removed }

// MayHaveLost reports whether text is not near enough to the log's end to be sure to reach the project.
func (l *Log) MayHaveLost(text string) bool {
	const near = Uploaded / 12 // escaping can make it six times as long
	return l != nil && !bytes.Contains(ReadRange(l.file, l.size()-near, l.size()), []byte(text))
}

// Watch follows what is appended from now on, across cuts.
func (l *Log) Watch() Tail {
	from := l.written()
	return func(bool) string {
		text, _ := TailOfFile(l.file.Name(), max(0, from-l.removed), Kept)
		return text
	}
}

// Bound cuts out the middle of a log that has grown too large for a task with this disk bound, 0 if
// it has none. It needs no room, and programs may go on appending.
func (l *Log) Bound(diskBound float64) {
	most := int64(largest)
	if diskBound > 0 {
		most = int64(max(smallest, min(diskBound*shareOfBound, largest)))
	}
	if l == nil || l.size() <= most {
		return
	}
	start := append(firstLines(ReadRange(l.file, 0, keptStart)), cutMark...)
	// What is appended between the last look and the cut is lost, so look until the log rests. One
	// that never does is a flood, and will not miss it.
	for tries := 3; ; tries-- {
		size := l.size()
		text := append(start, afterFirstLine(ReadRange(l.file, size-keptEnd, size))...)
		if _, err := l.file.WriteAt(text, 0); err != nil {
			return
		}
		if now := l.size(); now == size || tries == 0 {
			l.cut(int64(len(text)), now)
			return
		}
	}
}

// Flooded reports whether the log was cut lately, and so needs to be looked at often.
func (l *Log) Flooded() bool {
	return l != nil && l.removed > 0 && time.Since(l.cutAt) < 10*time.Second
}

// firstLines returns the whole lines at a log's start, up to an earlier cut. They hold the plan.
func firstLines(start []byte) []byte {
	text, _, _ := bytes.Cut(start, []byte(cutMark))
	return text[:bytes.LastIndexByte(text, '\n')+1]
}

func (l *Log) cut(size, before int64) {
	if l.file.Truncate(size) == nil {
		l.removed, l.cutAt = l.removed+before-size, time.Now()
	}
}

// afterFirstLine drops the partial first line of a text whose start was cut off. It keeps what is left of a long line,
// which may be a program's last message.
func afterFirstLine(text []byte) []byte {
	const shortLine = 1 << 10
	if end := bytes.IndexByte(text[:min(len(text), shortLine)], '\n'); end >= 0 {
		return text[end+1:]
	}
	return bytes.TrimLeftFunc(text, func(char rune) bool { return char == utf8.RuneError }) // half a character
}

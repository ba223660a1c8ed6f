package progress

import (
	"bytes"
	"io"
	"os"
	"strings"

	"allot/internal/output"
	"allot/internal/taskfiles"
)

const (
	// One look reads at most this much, from the end, so a log of any size costs the same.
	mostAtOnce = 256 << 10
	// This many bytes tell a log that has grown from one that was written again.
	landmarkBytes = 4 << 10
)

// Log follows a file to which a program writes its progress among other things. The program may append to
// it, cut it back, write it anew, or rename it and begin another.
type Log struct {
	path     string
	offset   int64  // what is before this has been read, or is an earlier run's
	landmark []byte // the bytes just before offset
	size     int64
	recent   string
	skipped  bool
}

// FollowLog passes over what the file holds now. The work that it tells of may have been lost.
func FollowLog(path string) *Log {
	l := &Log{path: path}
	l.withFile(func(file *os.File) {
		l.offset, l.landmark = l.size, output.ReadRange(file, l.size-landmarkBytes, l.size)
	})
	return l
}

// WholeLog is FollowLog for what an earlier run has left.
func WholeLog(path string) *Log { return &Log{path: path} }

// withFile holds the file open only for a moment, since Windows cannot rename an open one.
func (l *Log) withFile(use func(*os.File)) {
	if info, err := os.Stat(l.path); err != nil || !info.Mode().IsRegular() { // opening a FIFO would block
		return
	}
	if file, err := taskfiles.Open(l.path); err == nil {
		defer file.Close()
		l.size, _ = file.Seek(0, io.SeekEnd)
		use(file)
	}
}

// News returns the lines that were written since the last call. A line with no end yet comes again with the next call.
func (l *Log) News() (text string) {
	l.withFile(func(file *os.File) {
		if !bytes.Equal(l.landmark, output.ReadRange(file, l.offset-int64(len(l.landmark)), l.offset)) {
			l.offset, l.landmark = 0, nil
		}
		start := max(l.offset, l.size-mostAtOnce)
		data := output.ReadRange(file, start, l.size)
		if text = strings.TrimPrefix(string(data), "\ufeff"); start > l.offset {
			text, l.skipped = output.DropFirstLine(text), true
		}
		if whole := bytes.LastIndexAny(data, "\r\n") + 1; whole > 0 {
			l.offset = start + int64(whole)
			l.landmark = output.ReadRange(file, l.offset-landmarkBytes, l.offset)
		}
	})
	if text != "" {
		l.recent = strings.Clone(text[max(0, len(text)-output.Kept):])
	}
	return text
}

// Recent returns the end of the last news.
func (l *Log) Recent() string { return l.recent }

// HasSkipped reports whether some look has found more news than it reads.
func (l *Log) HasSkipped() bool { return l.skipped }

// Size returns the file's size at the last look.
func (l *Log) Size() int64 { return l.size }

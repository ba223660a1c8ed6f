package output

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"

	"allot/internal/taskfiles"
)

// uploadRoom is how large the log may be once it is escaped. The server has 64 KiB for it together with
// the client's own messages, which take about 250 bytes for each output that fails to upload. It drops a
// text that arrives too long, and cuts the end off one that its own escaping makes too long.
const uploadRoom = 56 << 10

const nulMark = "[allot: NUL bytes were removed from the output below]\n"

// Each of these ends the text early: a NUL when the client reads the log, "]]>" when a restarted client
// reads its saved state, and the tag when the server reads the client's request.
var withoutEndMarks = strings.NewReplacer("]]>", "]]&gt;", "</stderr_out>", "&lt;/stderr_out>")

// FitUpload shortens the log so that all of it reaches the project's database. It then does not matter
// that a volunteer's stderr_head makes the client send the start in place of the end. Call it when
// nothing writes any more.
func (l *Log) FitUpload() {
	if l == nil {
		return
	}
	l.followReplacement()
	size := l.size()
	end := ReadRange(l.file, size-smallest, size)
	text, marks := uploadable(end), ""
	if size <= uploadRoom && storedSize(end) <= uploadRoom && bytes.Equal(text, end) {
		return
	}
	start := ReadRange(l.file, 0, keptStart)
	if slices.Contains(end, 0) || slices.Contains(start, 0) {
		marks = nulMark
	}
	if size > smallest || len(marks)+storedSize(text) > uploadRoom {
		start = firstLines(firstThatFit(uploadable(start), keptStart))
		if size <= smallest { // the text begins with these same lines
			text = text[len(start):]
		}
		marks = string(start) + cutMark + marks
		if fits := lastThatFit(text, uploadRoom-storedSize([]byte(marks))); len(fits) < len(text) {
			text = afterFirstLine(fits)
		}
	}
	text = append([]byte(marks), text...)
	if _, err := l.file.WriteAt(text, 0); err == nil {
		l.cut(int64(len(text)), size)
	}
}

// followReplacement copies the log's end to the file that now has its name, if a program has removed,
// renamed or replaced it. Allot's standard error still goes to the old file, which the client never reads.
func (l *Log) followReplacement() {
	own, _ := l.file.Stat()
	if named, err := os.Stat(l.file.Name()); err == nil && (os.SameFile(named, own) || !named.Mode().IsRegular()) {
		return
	}
	file, err := taskfiles.OpenFile(l.file.Name(), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return
	}
	_, _ = file.Seek(0, io.SeekEnd)
	_, _ = file.Write(ReadRange(l.file, l.size()-Uploaded, l.size())) // on a full disk there is no other way
	_ = l.file.Close()
	l.file = file
}

func uploadable(text []byte) []byte {
	return []byte(withoutEndMarks.Replace(strings.ReplaceAll(string(text), "\x00", "")))
}

// storedWidth is how many bytes the server needs for one byte of the log.
func storedWidth(b byte) int {
	switch {
	case b > 127: // the client writes it as an XML entity
		return len("&#128;")
	case b == '\'' || b == '\\': // the server escapes it for SQL
		return 2
	}
	return 1
}

func storedSize(text []byte) (size int) {
	for _, b := range text {
		size += storedWidth(b)
	}
	return size
}

// firstThatFit returns the longest start of text whose stored size is at most room.
func firstThatFit(text []byte, room int) []byte {
	for i, b := range text {
		if room -= storedWidth(b); room < 0 {
			return text[:i]
		}
	}
	return text
}

// lastThatFit returns the longest end of text whose stored size is at most room.
func lastThatFit(text []byte, room int) []byte {
	for i, b := range slices.Backward(text) {
		if room -= storedWidth(b); room < 0 {
			return text[i+1:]
		}
	}
	return text
}

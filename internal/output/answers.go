package output

import "bytes"

// answer is what a persistent worker says of a unit.
type answer int

const (
	noAnswer answer = iota
	answeredDone
	answeredFailed
)

const answerStart = "allot "

var answerLines = []struct {
	text []byte
	answer
}{
	{[]byte("allot done\n"), answeredDone}, {[]byte("allot done\r\n"), answeredDone},
	{[]byte("allot failed\n"), answeredFailed}, {[]byte("allot failed\r\n"), answeredFailed},
}

const longestAnswer = len("\x00allot failed\r\n")

// answerScanner finds the answers in a worker's output. An answer stands at the start of a line, or
// after a NUL that is then part of it. The scanner keeps no text, so a line may have any length.
type answerScanner struct {
	inMidLine bool
	// glued says that the output so far ends in an answer's words, with other text before them on their line.
	glued bool
	end   []byte // the last few bytes of output
}

// cut returns the output before the first answer, that answer, and the text after it. With no answer,
// rest is the few bytes that may be the start of one, and must come again at the front of the next text.
func (s *answerScanner) cut(text []byte) (output []byte, found answer, rest []byte) {
	for from := 0; from < len(text); from++ {
		// The words are searched quickly, and only the last bytes are tried one by one for a part of them.
		if skip := bytes.Index(text[from:], []byte(answerStart)); skip >= 0 {
			from += skip
		} else {
			from = max(from, len(text)-len(answerStart))
		}
		start, ok := s.startAt(text, from)
		if !ok {
			continue
		}
		for _, line := range answerLines {
			if after, isWhole := bytes.CutPrefix(text[from:], line.text); isWhole {
				*s = answerScanner{end: s.end[:0]}
				return text[:start], line.answer, after
			} else if bytes.HasPrefix(line.text, text[from:]) {
				return s.pass(text[:start]), noAnswer, text[start:]
			}
		}
	}
	output = bytes.TrimSuffix(text, []byte{0})
	return s.pass(output), noAnswer, text[len(output):]
}

// startAt says whether an answer's words may stand at this index, and where the answer then begins.
func (s *answerScanner) startAt(text []byte, index int) (start int, ok bool) {
	switch {
	case index == 0:
		return 0, !s.inMidLine
	case text[index-1] == 0:
		return index - 1, true
	}
	return index, text[index-1] == '\n'
}

func (s *answerScanner) pass(output []byte) []byte {
	if len(output) == 0 {
		return nil
	}
	s.inMidLine, s.glued = output[len(output)-1] != '\n', false
	s.end = append(s.end, output[max(0, len(output)-longestAnswer):]...)
	s.end = append(s.end[:0], s.end[max(0, len(s.end)-longestAnswer):]...)
	for _, line := range answerLines {
		s.glued = s.glued || bytes.HasSuffix(s.end, line.text)
	}
	return output
}

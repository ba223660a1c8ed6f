// Package output delivers what programs write, and keeps its end for error messages and progress.
package output

import (
	"fmt"
	"io"
	"os"
	"strings"

	"allot/internal/taskfiles"
)

// Kept is how much of a stream's end is at hand.
const Kept = 32 << 10

// Tail returns the end of what a program has written to one stream. If the program has ended, it
// includes what was still on its way.
type Tail func(ended bool) string

// Followed is a stream that can be looked at. Both functions are nil for one that cannot.
type Followed struct {
	Tail Tail
	Size func() int64 // grows with each byte that the program writes
}

// FollowFile is Watch with the file's size.
func FollowFile(path string) Followed {
	return Followed{Watch(path), func() int64 { return sizeOf(path) }}
}

// TailOfFile returns at most limit bytes from a file's end, none from before offset, and no part of a
// line whose start was cut off.
func TailOfFile(path string, offset, limit int64) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	} else if !info.Mode().IsRegular() { // opening a FIFO would block
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	file, err := taskfiles.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if offset > info.Size() { // it was emptied
		offset = 0
	}
	start := max(offset, info.Size()-limit)
	data, err := io.ReadAll(io.NewSectionReader(file, start, limit))
	if start > offset {
		return DropFirstLine(string(data)), err
	}
	return string(data), err
}

// ReadRange returns the bytes that a file has between two offsets, as far as they can be read.
func ReadRange(file *os.File, from, to int64) []byte {
	from = max(0, from)
	text := make([]byte, max(0, to-from))
	n, _ := file.ReadAt(text, from)
	return text[:n]
}

// DropFirstLine drops the partial first line of a text whose start was cut off.
func DropFirstLine(text string) string { return text[strings.IndexAny(text, "\r\n")+1:] }

// Watch follows a regular file that a program is about to append to. It costs nothing until it is read.
func Watch(path string) Tail {
	var offset int64
	if info, err := os.Stat(path); err == nil {
		offset = info.Size()
	}
	return func(bool) string {
		text, _ := TailOfFile(path, offset, Kept)
		return text
	}
}

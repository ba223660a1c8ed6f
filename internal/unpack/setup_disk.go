package unpack

import (
	"os"

	"allot/internal/diskfull"
)

// setupOutput passes a set-up command's output on to the log, and notes whether it blames the disk.
type setupOutput struct {
	tail             string // the words may be split between two writes
	mentionsFullDisk bool
}

func (o *setupOutput) Write(data []byte) (int, error) {
	const longestPhrase = 64
	text := o.tail + string(data)
	o.mentionsFullDisk = o.mentionsFullDisk || diskfull.Mentioned(text)
	o.tail = text[max(0, len(text)-longestPhrase):]
	_, _ = os.Stderr.Write(data) // a log that cannot be written is no reason to stop the command
	return len(data), nil
}

// hasRoom writes a real file, so that it finds a quota or a lack of inodes too.
func hasRoom(dir string) bool {
	file, err := os.CreateTemp(dir, "allot_probe_")
	if err == nil {
		defer os.Remove(file.Name())
		defer file.Close()
		_, err = file.Write(make([]byte, 128<<10))
	}
	return !diskfull.Caused(err)
}

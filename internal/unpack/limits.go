package unpack

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"allot/internal/cache"
	"allot/internal/size"
)

// maxEntries is the most files, folders and links that one archive may hold.
const maxEntries = 1_000_000

// limits counts what an archive asks for, before it is written.
type limits struct {
	bytes       uint64     // in the slot; 0: no bound
	whyUncached string     // see Request
	allowance   *allowance // in the cache; nil: no bound
	entries     int

	usedBytes   uint64
	usedEntries int
	need        cache.Need
}

// admit counts an entry with so many bytes of its own.
func (l *limits) admit(bytes uint64) error {
	if l.usedEntries++; l.usedEntries > l.entries {
		return l.tooManyEntries()
	}
	return l.add(bytes, likelyAllocated(bytes))
}

// addHardLink counts a file's size once more, as the client does for each of its names.
func (l *limits) addHardLink(bytes uint64) error { return l.add(bytes, 0) }

func (l *limits) add(bytes, written uint64) error {
	if l.bytes > 0 && bytes > l.bytes-l.usedBytes {
		return l.tooManyBytes()
	}
	if bytes > size.Max-l.usedBytes { // and so no sum overflows
		return damaged(errors.New("it claims to hold more than " + size.Format(size.Max)))
	}
	l.usedBytes += bytes
	l.need.Counted, l.need.Written = l.need.Counted+likelyAllocated(bytes), l.need.Written+written
	if l.allowance == nil {
		return nil
	}
	return l.allowance.check(l.need)
}

func (l *limits) tooManyBytes() error {
	cause := fmt.Sprintf("it unpacks to more than the %s left of the task's disk bound", humanize.Bytes(l.bytes))
	if l.whyUncached != "" {
		return fmt.Errorf("%s. It was meant for the cache, but %s, or raise rsc_disk_bound", cause, l.whyUncached)
	}
	return fmt.Errorf("%s; raise rsc_disk_bound", cause)
}

func (l *limits) tooManyEntries() error {
	return fmt.Errorf("it has more than %s entries; split it into several archives", humanize.Comma(int64(l.entries)))
}

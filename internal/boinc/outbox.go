package boinc

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"allot/internal/atomicfile"
	"allot/internal/fspath"
	"allot/internal/taskfiles"
)

const (
	trickleFile  = "trickle_up.xml"
	uploadPrefix = "boinc_ufr_"
	// A trickle waits under its number. It is renamed to hand it over, so it can go only once.
	queuedPrefix = "allot_trickle_"
	// MaxTrickle leaves room in the server's 256 KiB for the lines that it adds.
	MaxTrickle = 250 << 10
	// The scheduler reads the first line into 256 bytes.
	longestVariety = 235
)

// outbox holds the notices that wait for a free channel.
type outbox struct {
	trickles              []int // released, and not yet handed over
	released              int   // the highest number that has been released
	newTrickle, newUpload bool
	page                  string
	trickleWaits          bool // the client has yet to take the file
	trickleTakenAt        time.Time
}

// An earlier run may have left a request that the client never heard of.
func newOutbox() outbox {
	uploads, _ := filepath.Glob(uploadPrefix + "*")
	left := fspath.Exists(trickleFile)
	return outbox{newTrickle: left, trickleWaits: left, newUpload: len(uploads) > 0}
}

func queuedFile(number int) string { return fmt.Sprintf("%s%d.xml", queuedPrefix, number) }

// flush sends what it can, and reports whether nothing is left to send.
func (o *outbox) flush(notices, graphics channel) bool {
	if o.trickleWaits && !fspath.Exists(trickleFile) {
		o.trickleWaits, o.trickleTakenAt = false, time.Now()
	}
	// There is one file name, and the client names its copy by the second.
	if len(o.trickles) > 0 && !o.trickleWaits && time.Since(o.trickleTakenAt) > time.Second {
		if err := os.Rename(queuedFile(o.trickles[0]), trickleFile); err == nil || os.IsNotExist(err) {
			o.trickles, o.trickleWaits, o.newTrickle = o.trickles[1:], err == nil, err == nil
		}
	}
	var message string
	if o.newTrickle {
		message += "<have_new_trickle_up/>\n"
	}
	if o.newUpload {
		message += "<have_new_upload_file/>\n"
	}
	if message != "" && notices.send(message) {
		o.newTrickle, o.newUpload = false, false
	}
	if o.page != "" && graphics.send("<web_graphics_url>"+Escape(o.page)+"</web_graphics_url>\n") {
		o.page = ""
	}
	return len(o.trickles) == 0 && !o.newTrickle && !o.newUpload
}

// WaitingTrickles counts those that are released and not yet handed over.
func (c *Client) WaitingTrickles() int { return len(c.outbox.trickles) }

// DraftTrickle stores a message to the project until ReleaseTrickles. The body must be XML: the client
// pastes it as it is.
func DraftTrickle(number int, variety, body string) error {
	return atomicfile.Save(queuedFile(number), fmt.Appendf(nil, "<variety>%s</variety>\n%s\n", oneLine(Escape(variety), longestVariety), body))
}

// AdoptTrickles takes over the drafts of an earlier run. It sends those up to a number, and discards the rest.
func (c *Client) AdoptTrickles(last int) {
	o := &c.outbox
	o.released = last
	names, _ := filepath.Glob(queuedPrefix + "*")
	for _, name := range names {
		var number int
		if _, _ = fmt.Sscanf(name, queuedPrefix+"%d", &number); name == queuedFile(number) && number <= last {
			o.trickles = append(o.trickles, number)
		} else {
			_ = os.Remove(name)
		}
	}
	slices.Sort(o.trickles)
	if last > 0 && !slices.Contains(o.trickles, 1) { // the client may have taken one within this second
		o.trickleTakenAt = time.Now()
	}
}

// ReleaseTrickles sends this run's drafts up to a number.
func (c *Client) ReleaseTrickles(last int) {
	for o := &c.outbox; o.released < last; {
		o.released++
		o.trickles = append(o.trickles, o.released)
	}
}

// RequestUpload writes the file that asks for a finished output to be uploaded now. The client looks
// for it after AnnounceUploads.
func RequestUpload(logicalName string) error {
	return taskfiles.WriteFile(uploadPrefix+logicalName, nil, 0o666)
}

// UploadHasEnded reports whether the client has answered a RequestUpload. It has then deleted the file.
func UploadHasEnded(logicalName string) bool { return fspath.Exists("boinc_ufs_" + logicalName) }

// AnnounceUploads tells the client that there are new requests from RequestUpload.
func (c *Client) AnnounceUploads() { c.outbox.newUpload = true }

// Announce names the page that "Show graphics" opens.
func (c *Client) Announce(url string) { c.outbox.page = url }

package sandbox

import (
	"fmt"
	"strconv"
	"strings"
)

// What the keeper can be asked for. The answer is an error's text, or else some open files.
const (
	wantNetwork = "network" // the network namespace
	wantRoot    = "root"    // the user namespace, a mount namespace with the image as its root, and that root folder
	wantView    = "view"    // a copy of that mount namespace, which shows only some CPUs

	wantOverlayTrial = "overlay" // a mount namespace in which an empty image is mounted
)

type request struct {
	want   string
	policy Policy
	image  Image  // the zero value stands for the host's folders
	cpus   string // such as "0-3"
}

// A request travels as one line of quoted texts. Gob would take a millisecond to get ready, while the first
// step waits, and JSON would spoil a path that is not UTF-8.

func (r *request) fields() []any {
	p := &r.policy
	return []any{
		&r.want, &r.cpus, &r.image.Dir, &r.image.Name, &r.image.Version,
		&p.Restricts, &p.GPU, &p.Slot, &p.Scratch, &p.Read, &p.Write, &p.Hidden, &p.Frames, &p.Routes,
	}
}

func (r request) line() string {
	var texts []string
	for _, field := range r.fields() {
		switch field := field.(type) {
		case *string:
			texts = append(texts, *field)
		case *bool:
			texts = append(texts, strconv.FormatBool(*field))
		case *[]string:
			texts = append(append(texts, strconv.Itoa(len(*field))), *field...)
		}
	}
	return fmt.Sprintf("%q\n", texts)
}

func parseRequest(line string) (r request) {
	next := func() string {
		quoted, _ := strconv.QuotedPrefix(line[1:]) // after the bracket, or a space
		line = strings.TrimPrefix(line[1:], quoted)
		text, _ := strconv.Unquote(quoted)
		return text
	}
	for _, field := range r.fields() {
		switch field := field.(type) {
		case *string:
			*field = next()
		case *bool:
			*field = next() == "true"
		case *[]string:
			for count, _ := strconv.Atoi(next()); count > 0; count-- {
				*field = append(*field, next())
			}
		}
	}
	return r
}

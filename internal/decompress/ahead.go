package decompress

import "io"

// ReadAhead reads in on a goroutine of its own, so that decompressing and
// writing files overlap. stop returns when in is no longer used.
func ReadAhead(in io.Reader) (out io.Reader, stop func()) {
	const depth = 16
	a := &ahead{full: make(chan []byte, depth), empty: make(chan []byte, depth)}
	for range depth {
		a.empty <- make([]byte, BufferSize)
	}
	go func() {
		defer close(a.full)
		for buffer := range a.empty {
			n := 0
			for n < len(buffer) && a.err == nil {
				var got int
				got, a.err = in.Read(buffer[n:])
				n += got
			}
			if a.full <- buffer[:n]; a.err != nil {
				return
			}
		}
	}()
	return a, func() {
		close(a.empty)
		for range a.full {
		}
	}
}

type ahead struct {
	full, empty    chan []byte
	buffer, unread []byte
	err            error // may be read once full is closed
}

func (a *ahead) Read(p []byte) (int, error) {
	for len(a.unread) == 0 {
		if a.buffer != nil {
			a.empty <- a.buffer[:BufferSize]
		}
		var open bool
		if a.buffer, open = <-a.full; !open {
			return 0, a.err
		}
		a.unread = a.buffer
	}
	n := copy(p, a.unread)
	a.unread = a.unread[n:]
	return n, nil
}

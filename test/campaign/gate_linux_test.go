package campaign

import (
	"bufio"
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

// gate holds the job's programs at a point. It is a lock on the bytes of a file from that point on, so a
// program that waits there costs no CPU time, also in a sandbox or an image.
type gate struct {
	t    *testing.T
	file *os.File
	at   int // the first point that is closed
}

func newGate(t *testing.T, s *testkit.Slot) *gate {
	s.Write("gate", "")
	file, err := os.OpenFile(s.Path("gate"), os.O_RDWR, 0)
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, file.Close()) })
	testkit.Check(t, unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))
	return &gate{t: t, file: file}
}

// moveTo opens the points before this one.
func (g *gate) moveTo(point int) {
	if point > g.at {
		g.at = point
		testkit.Check(g.t, unix.FcntlFlock(g.file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK, Len: int64(point)}))
	}
}

// arrival says that a program has come to a point.
type arrival struct{ point, pid int }

// listen makes the pipe on which the programs of the next run report. Those of earlier runs keep their old one.
func listen(t *testing.T, s *testkit.Slot) <-chan arrival {
	draft := s.Path("arrivals.new")
	testkit.Check(t, unix.Mkfifo(draft, 0o666))
	testkit.Check(t, os.Chmod(draft, 0o666))
	pipe, err := os.OpenFile(draft, os.O_RDWR, 0)
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, pipe.Close()) })
	testkit.Check(t, os.Rename(draft, s.Path("arrivals")))
	arrivals := make(chan arrival, 256) // far more than a run makes
	go func() {
		for lines := bufio.NewReader(pipe); ; {
			var a arrival
			if _, err := fmt.Fscanln(lines, &a.point, &a.pid); err != nil {
				return
			}
			arrivals <- a
		}
	}()
	return arrivals
}

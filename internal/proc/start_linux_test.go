package proc

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// Each spawner keeps a thread, so these take up every idle one, and would come to the main thread too.
func TestNoSpawnerKeepsTheMainThread(t *testing.T) {
	for range 100 {
		s := newSpawner(priority{nice: keepNice}, false)
		defer close(s.calls)
		s.do(func() {
			if unix.Gettid() == os.Getpid() {
				t.Error("a spawner has the main thread")
			}
		})
	}
}

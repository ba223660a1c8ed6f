package background

import (
	"sync"
	"time"
)

// Repeat calls work on another goroutine, at once and then after each pause. stop waits for a call that is under way.
func Repeat(pause time.Duration, work func()) (stop func()) {
	stopping := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			work()
			select {
			case <-stopping:
				return
			case <-time.After(pause):
			}
		}
	})
	return func() {
		close(stopping)
		running.Wait()
	}
}

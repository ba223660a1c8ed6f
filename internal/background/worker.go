// Package background takes work that may wait for the disk off a task's loop.
package background

// Worker runs one function at a time on another goroutine, and hands the result back. The function
// must use only values that nobody changes meanwhile. One goroutine must make all calls.
type Worker[T any] struct {
	wake   func()
	result chan T // nil while idle
}

// NewWorker returns an idle worker. It calls wake, from the other goroutine, when a result is ready.
func NewWorker[T any](wake func()) Worker[T] { return Worker[T]{wake: wake} }

// Busy reports whether work has been started whose result has not been taken.
func (w *Worker[T]) Busy() bool { return w.result != nil }

// Start begins work. The worker must not be busy.
func (w *Worker[T]) Start(work func() T) {
	if w.Busy() {
		panic("background: Start on a busy worker")
	}
	result, wake := make(chan T, 1), w.wake
	w.result = result
	go func() {
		result <- work()
		wake()
	}()
}

// Take returns the result if the work has ended. It never waits.
func (w *Worker[T]) Take() (result T, ended bool) {
	select {
	case result = <-w.result:
		w.result = nil
		return result, true
	default:
		return result, false
	}
}

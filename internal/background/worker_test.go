package background

import (
	"testing"
	"testing/synctest"
)

func TestResultIsTakenOnceAndOnlyAfterTheWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		woken, input := make(chan struct{}), make(chan int)
		w := NewWorker[int](func() { woken <- struct{}{} })
		for want := range 2 { // the second round shows that a worker can be used again
			if _, ended := w.Take(); ended || w.Busy() {
				t.Fatal("an idle worker has a result, or is busy")
			}
			w.Start(func() int { return <-input })
			synctest.Wait()
			if _, ended := w.Take(); ended || !w.Busy() {
				t.Fatal("the work counts as ended while it runs")
			}
			input <- want
			synctest.Wait() // until wake blocks, by when the result must be there
			if !w.Busy() {
				t.Fatal("the worker is idle before its result is taken")
			}
			if got, ended := w.Take(); !ended || got != want {
				t.Fatalf("Take = %d, %v; want %d", got, ended, want)
			}
			<-woken
		}
	})
}

func TestStartOnABusyWorkerPanics(t *testing.T) {
	w := NewWorker[int](func() {})
	w.Start(func() int { return 1 })
	defer func() {
		if recover() == nil {
			t.Error("the first result was dropped in silence")
		}
	}()
	w.Start(func() int { return 2 })
}

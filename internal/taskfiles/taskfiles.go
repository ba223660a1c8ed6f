// Package taskfiles is how Allot reaches a file whose name a step controls. A sandboxed step could put a link
// there, and so have Allot read or overwrite what the step itself may not. Once Restrict has been called,
// these functions have no more rights than the step. Until then they are those of package os.
package taskfiles

import (
	"io/fs"
	"os"
	"runtime"
	"sync/atomic"
)

// restriction belongs to the whole process, as the current folder does.
var restriction atomic.Pointer[threads]

// threads make the calls. The kernel restricts single threads, and the rest of Allot needs its full rights.
type threads struct {
	restrictThread func() error
	idle           chan func(error)
}

// Restrict has all later calls made on threads that restrictThread has run on.
func Restrict(restrictThread func() error) {
	restriction.Store(&threads{restrictThread, make(chan func(error))})
}

func (t *threads) serve(first func(error)) {
	runtime.LockOSThread() // never unlocked, so that no other goroutine gets this thread
	err := t.restrictThread()
	for call := first; ; call = <-t.idle {
		call(err)
	}
}

// Do makes any call with a step's rights. The call must start no goroutine.
func Do(call func() error) error {
	t := restriction.Load()
	if t == nil {
		return call()
	}
	result := make(chan error)
	work := func(err error) {
		if err == nil {
			err = call()
		}
		go func() { result <- err }() // so that this thread is idle again before its caller goes on
	}
	select {
	case t.idle <- work:
	default: // one slow call must not hold up the loop's
		go t.serve(work)
	}
	return <-result
}

func get[T any](call func() (T, error)) (value T, err error) {
	err = Do(func() (err error) {
		value, err = call()
		return err
	})
	return value, err
}

// OpenFile is os.OpenFile.
func OpenFile(path string, flags int, mode fs.FileMode) (*os.File, error) {
	return get(func() (*os.File, error) { return os.OpenFile(path, flags, mode) })
}

// Open is os.Open.
func Open(path string) (*os.File, error) { return OpenFile(path, os.O_RDONLY, 0) }

// Create is os.Create.
func Create(path string) (*os.File, error) {
	return OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

// ReadFile is os.ReadFile.
func ReadFile(path string) ([]byte, error) {
	return get(func() ([]byte, error) { return os.ReadFile(path) })
}

// WriteFile is os.WriteFile.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	return Do(func() error { return os.WriteFile(path, data, mode) })
}

// Truncate is os.Truncate. It opens the file, since before Linux 6.2 the kernel would not check a truncation by name.
func Truncate(path string, size int64) error {
	if restriction.Load() == nil {
		return os.Truncate(path, size)
	}
	file, err := OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Truncate(size)
}

// MkdirAll is os.MkdirAll.
func MkdirAll(path string, mode fs.FileMode) error {
	return Do(func() error { return os.MkdirAll(path, mode) })
}

// Rename is os.Rename.
func Rename(from, to string) error { return Do(func() error { return os.Rename(from, to) }) }

// Remove is os.Remove.
func Remove(path string) error { return Do(func() error { return os.Remove(path) }) }

// RemoveAll is os.RemoveAll.
func RemoveAll(path string) error { return Do(func() error { return os.RemoveAll(path) }) }

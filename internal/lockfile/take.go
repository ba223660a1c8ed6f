package lockfile

import (
	"context"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// New returns a lock whose file the owner's group can use too. NFS gives an exclusive lock only on a file that is open for writing.
func New(path string) *flock.Flock {
	return flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(Mode))
}

// Mode is that of a lock's file.
const Mode = 0o664

// Take waits for a lock, but not for ever, since its holder may have been stopped. The error is then context.DeadlineExceeded.
func Take(path string, patience time.Duration) (*flock.Flock, error) {
	waiting, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	lock := New(path)
	_, err := lock.TryLockContext(waiting, 5*time.Millisecond)
	return lock, err
}

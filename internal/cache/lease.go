package cache

import (
	"os"
	"time"

	"github.com/gofrs/flock"

	"allot/internal/fspath"
	"allot/internal/lockfile"
)

// A lease says that an unfinished task has begun with an entry. The task may have written there what
// its next step needs. So at a restart it gets that entry back as it is, and meanwhile no other task
// cleans or replaces the entry. The lease's file holds Task.State, and is locked while the task runs.
const leasePrefix = ".task-"

// Task is who asks for an entry.
type Task struct {
	ID      string // the same at each start of a task, and for the next task in its slot
	State   string // a file that is there for as long as the task may be restarted
	Resumed bool   // an earlier run of the task has had the entry
	// OnlyReads says that the task's steps cannot write to the entry. A change to it is then damage, which the task does not keep.
	OnlyReads bool
}

func (e entry) leaseFile(task Task) string { return string(e) + leasePrefix + hashText(task.ID)[:16] }

// Forget ends the leases that an earlier task with the same ID has left. A new task must call it first.
func (c *Cache) Forget(task Task) {
	for _, e := range c.entries() {
		e.endLease(task)
	}
}

func (e entry) endLease(task Task) { _ = os.Remove(e.leaseFile(task)) }

// heldLease is the lease of a running task. It is empty if the file could not be written: the task
// then gets a checked entry at its restart, as a new one would.
type heldLease struct {
	path    string
	release func()
}

func (e entry) takeLease(task Task) heldLease {
	path := e.leaseFile(task)
	// Another task that checks the entry locks the file for a moment, and deletes it if we have no lock yet.
	for range 10 {
		if state, _ := os.ReadFile(path); string(state) != task.State && os.WriteFile(path, []byte(task.State), 0o664) != nil {
			return heldLease{}
		}
		unlock, _ := tryLock(path, os.O_RDONLY, (*flock.Flock).TryRLock)
		if unlock == nil {
			time.Sleep(clockTick)
		} else if state, _ := os.ReadFile(path); string(state) == task.State {
			return heldLease{path, unlock}
		} else {
			unlock()
		}
	}
	return heldLease{path: path}
}

func (l heldLease) unlock() {
	if l.release != nil {
		l.release()
	}
}

func (l heldLease) end() {
	if l.path != "" {
		lockfile.Remove(l.path, l.unlock)
	}
}

// leased reports whether a task that may be restarted has a lease on the entry.
func (e entry) leased() bool {
	for _, lease := range e.filesBeside(leasePrefix) {
		if state, err := os.ReadFile(lease); err == nil && fspath.Exists(string(state)) {
			return true
		}
	}
	return false
}

func (e entry) leasesOfStoppedTasks() (leases []string) {
	for _, lease := range e.filesBeside(leasePrefix) {
		if unlock := tryLockLease(lease); unlock != nil {
			unlock()
			leases = append(leases, lease)
		}
	}
	return leases
}

func removeUnlessLocked(lease string) {
	if unlock := tryLockLease(lease); unlock != nil {
		lockfile.Remove(lease, unlock)
	}
}

// tryLockLease never makes the file, which would bring back a lease that has just ended.
func tryLockLease(lease string) (unlock func()) {
	lock := flock.New(lease, flock.SetFlag(os.O_RDWR))
	if locked, _ := lock.TryLock(); !locked {
		return nil
	}
	return func() { _ = lock.Unlock() }
}

// Package lockfile makes and takes lock files, and deletes one without letting two processes hold the lock.
package lockfile

// Package queue tests queues of persistent workers, with real shells and Pythons as the workers.
package queue

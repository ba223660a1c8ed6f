// Package limits runs the real binary at each limit of docs/limits.md and past it, with little memory.
//
// It can also print what each input that grows costs, at its usual size and at ten times that:
//
//	go test ./test/limits -run Growth -growth -v
package limits

// Package filewatch shows which files a program and its descendants use, and can refuse them a file. It
// needs no root, and misses no program for being short-lived. It finds mistakes, and is no sandbox: a
// program can change a path after it has been judged.
package filewatch

import "syscall"

// Kind is what a program wants with a file.
type Kind int

// The kinds. A file that is opened for both reading and writing is judged as each.
const (
	Look Kind = iota // whether it is there
	Read
	Run
	Write      // also making, renaming and deleting it
	MakeFolder // which changes nothing if the folder is there
)

// Access is a system call that the kernel has not begun yet.
type Access struct {
	Kind    Kind
	Path    string // absolute, with its links not followed
	Program string // the path of the program that asks
	// Root is a folder that shows the program's root, in which Path and Program start. It is empty if that is ours.
	Root string
}

// Judge returns the error that the call must fail with, or 0 to let it go on. It is called for one access at a time.
type Judge func(Access) syscall.Errno

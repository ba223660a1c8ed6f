// Package sandbox tests two kinds of sandbox.
//
// One is the host's, which denies Allot files and system calls. Each limit must hold in another way, or
// the log must say that it does not. The denials are made by seccomp filters and mounts that only the task
// under test has.
//
// The other is Allot's own, with images. The files named own_* test it, on hosts that deny parts of it too.
package sandbox

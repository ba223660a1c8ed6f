// Package sandbox runs Allot where the host denies it files and system calls. Each limit must hold in
// another way, or the log must say that it does not. The denials are made by seccomp filters and mounts
// that only the task under test has.
package sandbox

// Package science runs real programs that nobody wrote for Allot: the examples, rehearsed and then released to the
// real client with the sandbox on, MPI's launchers, compilers' run-time libraries, and conda.
// Only "scripts/test --all" runs it.
package science

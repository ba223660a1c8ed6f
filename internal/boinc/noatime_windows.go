package boinc

import "os"

// openUnnoticed has nothing to do here, since Allot does not use access times on Windows.
func openUnnoticed(name string) (*os.File, error) { return os.Open(name) }

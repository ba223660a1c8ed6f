package launch

// shortPath changes nothing, since programs here use named pipes and not Unix sockets.
func shortPath(_, dir string) string { return dir }

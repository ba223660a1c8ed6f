package archives

// linkIntoSlot makes no link. A symlink needs a privilege, and the client would follow a junction when it
// empties the slot, and empty the cache.
func linkIntoSlot(string, string) {}

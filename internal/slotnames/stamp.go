package slotnames

import (
	"fmt"
	"os"
)

// Stamp is a file's size and modification time, as text. It changes when the file is written.
type Stamp string

// LostStamp stands for a stamp that went with a damaged ListingFile.
const LostStamp Stamp = "lost"

// StampOf returns "" for anything but a plain file.
func StampOf(path string) Stamp {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return Stamp(fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano()))
}

package boinc

import (
	"bytes"
	"encoding/binary"
	"sync/atomic"
	"unsafe"
)

// apiMarker is what the server's update_versions looks for: a line of the binary that ends so. Go
// packs strings with no terminator, hence the newlines. From 6.0 on the client uses a mapped file,
// and from 7.5 on it passes no --device.
const apiMarker = "\nAPI_VERSION_7.20.5\n"

// APIVersion returns the version of the client's protocol that Allot speaks. Calling it keeps the
// marker in the binary.
//
//go:noinline
func APIVersion() string { return string(bytes.Trim([]byte(apiMarker), "\nAPI_VERSION")) }

// APIVersionFor returns the api_version to declare for an app whose tasks have this many cards. The client names
// them all only as --device flags, and only below 7.5. Nothing else in the client differs from 6.0 on.
func APIVersionFor(gpus int) string {
	if gpus > 1 {
		return "7.4.0"
	}
	return APIVersion()
}

const (
	mmapFile    = "boinc_mmap_file"
	channelSize = 1024
	segmentSize = 8 * channelSize
)

// The channels, by their place in the segment.
const (
	controlChannel   = 0
	graphicsChannel  = 3
	heartbeatChannel = 4
	statusChannel    = 5
	trickleChannel   = 6
	downChannel      = 7
)

// segment is the memory that a task shares with the client.
type segment []byte

func (s segment) channel(index int) channel {
	return channel(s[index*channelSize : (index+1)*channelSize])
}

// channel is one message: a flag byte that is set while it is unread, then text that ends in NUL.
// The flag's word is accessed atomically, which orders it with the text on any processor.
type channel []byte

func (c channel) word() *uint32 { return (*uint32)(unsafe.Pointer(&c[0])) }

var flagMask = binary.NativeEndian.Uint32([]byte{0xff, 0, 0, 0})

func (c channel) full() bool { return atomic.LoadUint32(c.word())&flagMask != 0 }

func (c channel) receive() (string, bool) {
	if !c.full() {
		return "", false
	}
	text, _, _ := bytes.Cut(c[1:], []byte{0})
	message := string(text)
	atomic.AndUint32(c.word(), ^flagMask)
	return message, true
}

func (c channel) send(message string) bool {
	if c.full() {
		return false
	}
	c.overwrite(message)
	return true
}

func (c channel) overwrite(message string) {
	atomic.AndUint32(c.word(), ^flagMask)
	c[1+copy(c[1:channelSize-1], message)] = 0
	atomic.OrUint32(c.word(), flagMask&0x01010101)
}

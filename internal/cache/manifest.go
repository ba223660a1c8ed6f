package cache

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// stamp is what the file system says about a file. Changed moves with every change to the file, and no
// ordinary call sets it back. So equal stamps mean equal content, and a check need not read any file.
// The device is left out, since its number can differ after a reboot.
type stamp struct {
	Inode             uint64
	Size              int64
	Modified, Changed int64 // Unix time in nanoseconds
	Mode              fs.FileMode
}

// item is one file, link or folder of an entry.
type item struct {
	name string
	stamp
	beneath       int  // how many of the items that follow lie in this folder, at any depth
	staleBytecode bool // Python may replace it
}

// manifest lists a folder, and then all that it holds: depth first, and by name.
type manifest []item

// scan makes the manifest of a folder.
func scan(dir string) (m manifest, err error) {
	err = m.add(workingFolder, dir, dir)
	return m, err
}

func (m *manifest) add(parent folder, name, path string) error {
	now, err := parent.stamp(name)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	at := len(*m)
	*m = append(*m, item{name: filepath.Base(name), stamp: now, staleBytecode: now.Mode.IsRegular() && isStaleBytecode(path)})
	if !now.Mode.IsDir() {
		return nil
	}
	dir, err := parent.open(name)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer dir.close()
	names, err := dir.names()
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	slices.Sort(names)
	for _, name := range names {
		if err := m.add(dir, name, filepath.Join(path, name)); err != nil {
			return err
		}
	}
	(*m)[at].beneath = len(*m) - at - 1
	return nil
}

// lastChange is the latest change time of any item.
func (m manifest) lastChange() (latest int64) {
	for _, it := range m {
		latest = max(latest, it.Changed)
	}
	return latest
}

// A manifest's file holds this line, the items, and a CRC-32 of both. Every task reads it, so it is not
// JSON, which would take longer to parse than the check itself takes.
const manifestHeader = "allot_files 1\n"

// Each item has four numbers of 64 bits, two of 32, a flag and the name's length. The name follows.
const itemBytes = 4*8 + 2*4 + 1 + 2

var (
	littleEndian       = binary.LittleEndian
	errDamagedManifest = errors.New("it is damaged, or from a later release")
)

func (m manifest) encode() []byte {
	data := []byte(manifestHeader)
	for _, it := range m {
		for _, number := range []uint64{it.Inode, uint64(it.Size), uint64(it.Modified), uint64(it.Changed)} {
			data = littleEndian.AppendUint64(data, number)
		}
		data = littleEndian.AppendUint32(data, uint32(it.Mode))
		data = littleEndian.AppendUint32(data, uint32(it.beneath))
		if data = append(data, 0); it.staleBytecode {
			data[len(data)-1] = 1
		}
		data = append(littleEndian.AppendUint16(data, uint16(len(it.name))), it.name...)
	}
	return littleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func decodeManifest(data []byte) (manifest, error) {
	end := len(data) - crc32.Size
	if end < len(manifestHeader) || !bytes.HasPrefix(data, []byte(manifestHeader)) || crc32.ChecksumIEEE(data[:end]) != littleEndian.Uint32(data[end:]) {
		return nil, errDamagedManifest
	}
	m, text := make(manifest, 0, end/itemBytes), string(data) // the names share this one string
	for at := len(manifestHeader); at < end; {
		fields, nameAt := data[at:], at+itemBytes
		if nameAt > end {
			return nil, errDamagedManifest
		}
		if at = nameAt + int(littleEndian.Uint16(fields[41:])); at > end {
			return nil, errDamagedManifest
		}
		m = append(m, item{name: text[nameAt:at], beneath: int(littleEndian.Uint32(fields[36:])), staleBytecode: fields[40] == 1, stamp: stamp{
			Inode: littleEndian.Uint64(fields), Size: int64(littleEndian.Uint64(fields[8:])), Modified: int64(littleEndian.Uint64(fields[16:])),
			Changed: int64(littleEndian.Uint64(fields[24:])), Mode: fs.FileMode(littleEndian.Uint32(fields[32:])),
		}})
	}
	if !m.isOneTree() {
		return nil, errDamagedManifest
	}
	return m, nil
}

// isOneTree reports whether the first item holds all others, and each folder lies within its parent.
func (m manifest) isOneTree() bool {
	if len(m) == 0 || m[0].beneath != len(m)-1 {
		return false
	}
	for rest := m[1:]; len(rest) > 0; rest = rest[1+rest[0].beneath:] {
		if n := rest[0].beneath; n < 0 || n >= len(rest) || !rest[:1+n].isOneTree() {
			return false
		}
	}
	return true
}

// children visits each item that lies directly in the first, together with what lies in that item.
func (m manifest) children(visit func(manifest) bool) {
	for rest := m[1:]; len(rest) > 0 && visit(rest[:1+rest[0].beneath]); {
		rest = rest[1+rest[0].beneath:]
	}
}

func loadManifest(path string) (manifest, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return decodeManifest(data)
}

// save writes the manifest, and returns once the file system's clock has moved past the last change.
// File times advance in ticks of up to 2 s, and a write in the same tick would leave a stamp as it is.
// The file needs no sync: if a power cut damages it, the entry is built again.
func (m manifest) save(path string) error {
	const longestTick = 2 * time.Second
	if err := os.WriteFile(path, m.encode(), 0o664); err != nil {
		return err
	}
	for waited := time.Duration(0); waited <= longestTick; waited += clockTick {
		if now, err := workingFolder.stamp(path); err != nil || now.Changed > m.lastChange() {
			return err
		}
		time.Sleep(clockTick)
		_ = os.Chtimes(path, time.Now(), time.Now()) // if that fails, we wait for the longest tick
	}
	return nil
}

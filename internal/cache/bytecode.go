package cache

import (
	"io"
	"os"
	"path/filepath"
	"strings"
)

// bytecodeFolder is where Python keeps the modules that it has compiled. It writes there at the first
// import, so such a write must not cost a rebuild, and what it wrote must stay, or every task would
// compile it again. Anything else that a task puts there is deleted, even while other tasks run,
// since Python does without a file that has gone.
const bytecodeFolder = "__pycache__"

// bytecode is what the header of a file in a bytecodeFolder says about it.
type bytecode int

const (
	notBytecode  bytecode = iota // or it has no source
	neverChecked                 // Python runs it, whatever the source says
	checkedByHash
	matchesSource // by time and size
	outdated
)

func readBytecode(path string) (kind bytecode, size int64) {
	dir, name := filepath.Split(path)
	if filepath.Base(dir) != bytecodeFolder || filepath.Ext(name) != ".pyc" {
		return notBytecode, 0
	}
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return notBytecode, 0
	}
	module, _, _ := strings.Cut(name, ".")
	source, err := os.Stat(filepath.Join(dir, "..", module+".py"))
	if err != nil {
		return notBytecode, 0
	}
	file, err := os.Open(path)
	if err != nil {
		return notBytecode, 0
	}
	defer file.Close()
	// Since Python 3.7 the header is four numbers: a version, flags, and the source's time and size.
	const byTime, uncheckedHash, checkedHash = 0, 1, 3
	var header [16]byte
	_, err = io.ReadFull(file, header[:])
	flags, modified, sourceSize := littleEndian.Uint32(header[4:]), littleEndian.Uint32(header[8:]), littleEndian.Uint32(header[12:])
	switch {
	case err != nil:
	case flags == uncheckedHash:
		return neverChecked, info.Size()
	case flags == checkedHash:
		return checkedByHash, info.Size()
	case flags == byTime && modified == uint32(source.ModTime().Unix()) && sourceSize == uint32(source.Size()):
		return matchesSource, info.Size()
	}
	return outdated, info.Size()
}

// isStaleBytecode reports whether path is a compiled module that Python may replace, since it is not
// known to match its source. That is so if an archive rounds times, or a set-up command edits sources.
func isStaleBytecode(path string) bool {
	kind, _ := readBytecode(path)
	return kind == outdated || kind == checkedByHash
}

// isSoundBytecode reports whether a file that a task has written is what Python writes at an import.
func isSoundBytecode(path string) bool {
	// On a full disk some Pythons keep the pages that fitted, and then fail at every import.
	const page = 4096
	kind, size := readBytecode(path)
	return (kind == matchesSource || kind == checkedByHash) && size%page != 0
}

// sortOutBytecode takes the path of a bytecodeFolder, or of something in one, that a task has written.
func (d *differences) sortOutBytecode(e entry, path string) {
	whole := filepath.Join(string(e), path)
	if filepath.Base(path) == bytecodeFolder {
		if info, err := os.Lstat(whole); err == nil && info.IsDir() {
			if files, err := os.ReadDir(whole); err == nil {
				for _, file := range files {
					d.sortOutBytecode(e, filepath.Join(path, file.Name()))
				}
				return
			}
		}
	}
	if !isSoundBytecode(whole) {
		d.litter = append(d.litter, path)
	}
}

package cache

import (
	"io"
	"os"
	"path/filepath"
	"strings"
)

// bytecodeFolder is where Python keeps the modules that it has compiled. It writes there at the first
// import, so such a write must not cost a rebuild. It also runs whatever it finds there, and only Python
// could tell whether that matches the source. But it does without a file that has gone, at any moment.
// So what a task has written there is deleted, even while other tasks run.
const bytecodeFolder = "__pycache__"

// isStaleBytecode reports whether path is a compiled module that Python may replace, since it is not
// known to match its source. That is so if an archive rounds times, or a set-up command edits sources.
func isStaleBytecode(path string) bool {
	dir, name := filepath.Split(path)
	if filepath.Base(dir) != bytecodeFolder || filepath.Ext(name) != ".pyc" {
		return false
	}
	module, _, _ := strings.Cut(name, ".")
	source, err := os.Stat(filepath.Join(dir, "..", module+".py"))
	if err != nil {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	// Since Python 3.7 the header is four numbers: a version, flags, and the source's time and size.
	const byTime, neverChecked = 0, 1
	var header [16]byte
	if _, err := io.ReadFull(file, header[:]); err != nil {
		return true
	}
	flags, modified, size := littleEndian.Uint32(header[4:]), littleEndian.Uint32(header[8:]), littleEndian.Uint32(header[12:])
	current := flags == byTime && modified == uint32(source.ModTime().Unix()) && size == uint32(source.Size())
	return !current && flags != neverChecked
}

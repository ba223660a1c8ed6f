package cgroupfs

import (
	"path"
	"sync"
)

var kindsByMountpoint = sync.OnceValue(func() map[string]string {
	_, mounts := self()
	kinds := map[string]string{}
	for _, m := range mounts {
		kinds[m.point] = m.kind // a later mount covers an earlier one
	}
	return kinds
})

// FileSystem returns the kind of file system that holds an absolute path, such as "tmpfs", or "" if the
// host does not show its mounts. It never touches that file system, which may be one that hangs.
func FileSystem(name string) string {
	for kinds := kindsByMountpoint(); ; name = path.Dir(name) {
		if kind, ok := kinds[name]; ok || name == path.Dir(name) {
			return kind
		}
	}
}

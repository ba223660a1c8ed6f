package slotnames

import (
	"os"
	"path/filepath"
	"strings"

	"allot/internal/fspath"
)

// As on Linux, a longer chain of symlinks counts as a loop.
const mostLinks = 40

// Follow returns where a path leads through symlinks, even if nothing is there yet.
func (r *Rule) Follow(path string) string { return r.walk(path, func(string) {}) }

// FollowAbsolute is Rule.Follow for an absolute path, which needs no slot.
func FollowAbsolute(path string) string { return new(Rule).Follow(path) }

// Place is Follow, but does not follow the path's last name.
func (r *Rule) Place(path string) string {
	path = filepath.Clean(path)
	return filepath.Join(r.Follow(filepath.Dir(path)), filepath.Base(path))
}

// walk resolves a path as the system does, and visits each name on the way.
func (r *Rule) walk(path string, visit func(step string)) (end string) {
	end, rest := begin(".", path)
	for links := 0; len(rest) > 0 && links <= mostLinks; {
		step := r.relative(filepath.Join(end, rest[0]))
		visit(step)
		if target, err := os.Readlink(step); err == nil {
			var inserted []string
			end, inserted = begin(end, target)
			rest, links = append(inserted, rest[1:]...), links+1
		} else {
			end, rest = step, rest[1:]
		}
	}
	return end
}

// begin returns the folder from which a path that is given in dir starts, and the path's names.
func begin(dir, path string) (start string, names []string) {
	if volume := filepath.VolumeName(path); filepath.IsAbs(path) {
		return volume + string(filepath.Separator), split(path[len(volume):])
	}
	return dir, split(path)
}

func split(path string) []string {
	return strings.Split(filepath.FromSlash(path), string(filepath.Separator))
}

func (r *Rule) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(r.slot, path)
}

// relative gives a path inside the slot as relative to it, and any other as absolute.
func (r *Rule) relative(path string) string {
	if filepath.IsLocal(path) {
		return filepath.Clean(path)
	}
	path = r.absolute(path)
	if inside, ok := fspath.NameIn(r.slot, path); ok {
		return inside
	}
	return path
}

// within is false for an empty dir.
func (r *Rule) within(dir, path string) bool {
	_, inside := fspath.NameIn(r.absolute(dir), r.absolute(path))
	return dir != "" && inside
}

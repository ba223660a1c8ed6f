package job

import (
	"path"
	"slices"
	"strings"

	"allot/internal/tomlfile"
)

func (r *reader) readUnpacks(list tomlfile.Value) {
	for _, t := range list.Tables(unpackSection, maxUnpacks) {
		u := Unpack{Line: t.Line, Into: "."}
		u.Archive = r.path(slotScope)(t.Require("archive", `"env.tar.gz"`))
		assign(&u.Into, t.Get("into"), r.folder)
		if !slices.Contains(r.dirs, u.Into) {
			r.dirs = append(r.dirs, u.Into)
		}
		assign(&u.Setup, t.Get("setup"), r.command(slotScope))
		assign(&u.Cache, t.Get("cache"), r.flag)
		isTrue, isConda := r.flagOr("conda", t.Get("activate"))
		u.Activate, u.Conda = isTrue || isConda, isConda
		assign(&u.Optional, t.Get("optional"), r.flag)
		assign(&u.Remove, t.Get("remove"), r.flag)

		if u.Cache && u.Into == "." {
			t.Get("cache").Fail(`a cached archive lives outside the slot, so it needs a folder's name; add into = "NAME"`)
		}
		for _, earlier := range r.job.Unpacks {
			if earlier.Cache && inside(u.Into, earlier.Into) || u.Cache && inside(earlier.Into, u.Into) {
				t.Get("into").Fail("%.60q overlaps %.60q of line %d, and tasks share a cached folder; give each its own into",
					u.Into, earlier.Into, earlier.Line)
			}
		}
		r.job.Unpacks = append(r.job.Unpacks, u)
	}
}

// folder reads a path that stays inside the slot, on Linux and on Windows.
func (r *reader) folder(v tomlfile.Value) string {
	name := r.name(v)
	clean := CleanName(name)
	switch {
	case path.IsAbs(clean) || inside(clean, "..") || strings.Contains(clean, ":"):
		v.Fail(`%s = %.60q leaves the slot; give a folder inside it, such as "env"`, v.Key, name)
	case strings.HasPrefix(clean, "allot_"):
		v.Fail("%s = %.60q starts with allot_, as Allot's own files do; choose another name", v.Key, name)
	}
	return clean
}

func inside(name, folder string) bool { return strings.HasPrefix(name+"/", folder+"/") }

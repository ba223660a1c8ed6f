package rehearsal

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/filewatch"
	"allot/internal/job"
	"allot/internal/plural"
	"allot/internal/slotnames"
)

// failureOrWarning grades something that the task lacked and may not have needed: a failure if the task failed, and
// otherwise a warning.
func (r *record) failureOrWarning() Status {
	if r.outcome == failed {
		return Fail
	}
	return Warning
}

// howToAdd names the key of a job.toml, or the flag that stands in for it.
func (r *record) howToAdd(key, flag string) string {
	if r.job.Format == job.XML {
		return flag
	}
	return key
}

func checkFiles(r *record) (f findings) {
	remedy := "add that to " + r.howToAdd("files, or declare an [[input]]", "the app version, or give --with-file or --with-input")
	var used, sought []string
	for name, kind := range r.files.unshipped {
		// A program may only make sure that a file of an earlier run is gone.
		if kind == filewatch.Look && r.outcome != failed {
			sought = append(sought, name)
		} else {
			used = append(used, name)
		}
	}
	for _, missing := range r.notFound {
		if local := r.besideJob(missing.name); local != "" && !slices.Contains(used, local) {
			used, sought = append(used, local), slices.DeleteFunc(sought, func(name string) bool { return name == local })
		}
	}
	if len(used) > 0 {
		f.add(Fail, "the task uses %s, which is beside the job but not in a release; %s", firstFew(used), remedy)
	}
	if len(sought) > 0 {
		f.add(Warning, "the task looked for %s, which is beside the job but not in a release; if the task should have it, %s", firstFew(sought), remedy)
	}
	if names := slices.Collect(maps.Keys(r.files.misplaced)); len(names) > 0 {
		f.add(r.failureOrWarning(), "a program looked for %s in the project's folder, where a release has other names; open it in the slot, and list it in %s",
			firstFew(names), r.howToAdd("files", "--with-file"))
	}
	if names := slices.Collect(maps.Values(r.files.linksRead)); len(names) > 0 {
		f.add(Fail, "a program read %s by its plain name, and got only BOINC's link to it; %s", firstFew(names),
			r.howToAdd("name it in files, or for an input write its name without ${file:}", "give that file <copy_file/>"))
	}
	if paths := r.hiddenFiles(false); len(paths) > 0 {
		f.add(r.failureOrWarning(), "the task wanted %s, which only this host has, and was told that it is not there; name it by a path in the slot, and %s", firstFew(paths), remedy)
	}
	if paths := slices.Collect(maps.Keys(r.files.refused)); len(paths) > 0 {
		f.add(r.failureOrWarning(), "the task tried to write %s, which a volunteer's task cannot; have it write in the slot", firstFew(paths))
	}
	if paths := slices.Collect(maps.Keys(r.files.strewn)); len(paths) > 0 && r.outcome == finished {
		f.add(Warning, "the task left %s on this host, as it would on a volunteer's; delete that, and have it write in the slot", firstFew(paths))
	}
	if r.unwatched != nil {
		f.add(Unchecked, "which files the programs open was not watched, so only a missing file that fails the task shows: %v", r.unwatched)
	}
	// A program that lists a folder, or makes a file that it cannot find, shows no sign of missing one.
	hint := ""
	if names := r.Shipment.StaysBehind(); len(names) > 0 {
		hint = ". Not shipped: " + firstFew(names)
	}
	if r.outcome == failed {
		return f.orElse(Unchecked, "the task was not seen to miss a file before it failed%s", hint)
	}
	return f.orElse(Pass, "the task had %s and %s, and asked for no other%s", plural.Of(len(r.Shipment.App), "app file"), plural.Of(len(r.Shipment.Inputs), "input"), hint)
}

// hiddenFiles lists either the programs and libraries among them, or the rest.
func (r *record) hiddenFiles(software bool) (paths []string) {
	for path, kind := range r.files.hidden {
		if (kind == filewatch.Run || isLibrary(path) || pythonPackage(path) != "") == software {
			paths = append(paths, path)
		}
	}
	return paths
}

// besideJob returns the file or folder in the job's folder that would have served for a name, if it is not shipped.
func (r *record) besideJob(name string) string {
	folder := os.DirFS(r.Shipment.Folder)
	name = job.CleanName(name)
	candidates := []string{name, name + ".py"}
	if entries, err := os.ReadDir(r.Shipment.Folder); err == nil && !strings.ContainsAny(name, "./") { // a script may add a folder to Python's path
		for _, entry := range entries {
			candidates = append(candidates, entry.Name()+"/"+name+".py")
		}
	}
	for _, candidate := range candidates {
		_, isShipped := r.Shipment.Find(candidate)
		if file, err := folder.Open(candidate); err == nil {
			if file.Close(); !isShipped && !r.Shipment.BelongsToTask(candidate) {
				return candidate
			}
		}
	}
	return ""
}

// softwareNotFound lists the programs, libraries and modules that errors name, except those that only were not shipped.
func (r *record) softwareNotFound() (names []string) {
	for _, missing := range r.notFound {
		if missing.isSoftware && r.besideJob(missing.name) == "" && !slices.Contains(names, missing.name) {
			names = append(names, missing.name)
		}
	}
	return names
}

func checkHost(r *record) (f findings) {
	const remedy = "ship it in an archive with [[unpack]], or as a file of the app"
	lacking := r.hiddenFiles(true)
	for _, name := range r.softwareNotFound() {
		hasName := func(path string) bool { return filepath.Base(path) == filepath.Base(name) }
		isDenied := slices.ContainsFunc(slices.Collect(maps.Keys(r.files.denied)), hasName)
		if !slices.ContainsFunc(lacking, hasName) && !isDenied && !r.lacksSoftwareInImage() {
			lacking = append(lacking, name)
		}
	}
	if len(lacking) > 0 {
		f.add(r.failureOrWarning(), "the task wanted %s, which is neither in a release nor on a bare host; %s. To go on without that for now, name its folder with --host-has",
			firstFew(lacking), remedy)
	}
	byAvailability := map[availability][]string{}
	for what, likely := range r.files.fromHost {
		byAvailability[likely] = append(byAvailability[likely], what)
	}
	if names := byAvailability[fewHosts]; len(names) > 0 {
		f.add(Fail, "the task took %s from this host, and a volunteer may not have that; %s. If your volunteers must have it, give its name to --host-has", firstFew(names), remedy)
	}
	if names := byAvailability[mostHosts]; len(names) > 0 {
		f.add(Warning, "the task took %s from this host, and some volunteers have another version or none; to be sure, %s", firstFew(names), remedy)
	}
	if r.unwatched != nil {
		f.add(Unchecked, "which programs and libraries the task takes from the system was not watched: %v", r.unwatched)
	}
	if r.outcome == failed {
		return f.orElse(Unchecked, "the task took nothing unusual from this host, but did not get to its end")
	}
	return f.orElse(Pass, "the task took nothing from this host that a volunteer's would lack")
}

func checkOutputs(r *record) (f findings) {
	var names []string
	for _, output := range r.Shipment.Outputs {
		names = append(names, output.Name)
	}
	made := slices.DeleteFunc(slices.Clone(r.newFiles), func(name string) bool {
		return slotnames.Fixed(name) != slotnames.Nobody || name == logFile || name == "__pycache__" || slices.Contains(names, name)
	})
	hint := ""
	if len(made) > 0 {
		hint = ". The task has made " + firstFew(made)
	}
	for _, fault := range r.outputFaults {
		f.add(Fail, "%v%s", fault, hint)
	}
	f = append(f, r.outputsLeftInImage()...)
	switch {
	case len(names) == 0:
		f.add(Warning, "the job has no output, so a task returns only its log; %s%s", r.howToAdd("add an [[output]] or a [zip_output]", "name each with --with-output"), hint)
	case r.outcome != finished:
		return f.orElse(Unchecked, "the task did not get to its end, where %s must be there", firstFew(names))
	}
	return f.orElse(Pass, "the outputs are as declared: %s", firstFew(names))
}

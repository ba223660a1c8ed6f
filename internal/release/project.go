package release

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/fspath"
	"allot/internal/lazy"
	"allot/internal/proc"
	"allot/internal/textfile"
	"allot/internal/workunit"
)

const (
	classesFile = "plan_class_spec.xml"
	projectFile = "project.xml"
	// EntriesFile stands in for project.xml outside a project. Under that name, a copy of the folder would replace the project's own.
	EntriesFile = "project_entries.xml"
)

// Written is what has changed in the folder. Its paths are relative to that.
type Written struct {
	Changed []string `json:"changed"`
	Backups []string `json:"backups"`
}

// edit is a new text for one of the project's files.
type edit struct {
	name      string
	old, text string
}

// Write puts the release into a folder, which with isProject must be a server's project. It checks everything first.
func (r *Release) Write(folder string, isProject bool) (Written, error) {
	written := Written{Changed: []string{}, Backups: []string{}}
	if isProject && !slices.ContainsFunc([]string{projectFile, "config.xml", classesFile}, func(name string) bool { return fspath.Exists(filepath.Join(folder, name)) }) {
		return written, fmt.Errorf("%s has no project.xml, so it is no BOINC project; name the project's folder, or write to another with -o", folder)
	}
	released, err := r.isReleased(folder)
	if err != nil {
		return written, err
	}
	edits, err := r.edits(folder, isProject, released)
	if err == nil {
		err = checkWritable(folder, edits)
	}
	if err != nil {
		return written, fmt.Errorf("%w (nothing was written)", err)
	}
	draft := ""
	if !released {
		r.warnOfEffects(folder, isProject, edits)
		// The files are copied first, since that is the likeliest to fail.
		draft, err = r.draftVersion(folder)
		defer os.RemoveAll(draft)
		if err != nil {
			return written, fmt.Errorf("cannot write the app version: %w", err)
		}
	}
	for _, e := range edits {
		if err := e.apply(folder, &written); err != nil {
			return written, fmt.Errorf("cannot write %s: %w", e.name, err)
		}
	}
	// The version appears last and at once, so update_versions never finds half of one, or one with no class.
	if !released {
		if err := os.Rename(draft, filepath.Join(folder, r.versionFolder())); err != nil {
			return written, fmt.Errorf("cannot write the app version: %w", err)
		}
		written.Changed = append(written.Changed, r.versionFolder())
	}
	return written, nil
}

func (e edit) apply(folder string, written *Written) error {
	path := filepath.Join(folder, e.name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	backup, err := textfile.Rewrite(path, []byte(e.old), []byte(e.text))
	if err != nil {
		return err
	}
	written.Changed = append(written.Changed, e.name)
	if backup != "" {
		written.Backups = append(written.Backups, e.name+strings.TrimPrefix(backup, path))
	}
	return nil
}

func checkWritable(folder string, edits []edit) error {
	for _, e := range edits {
		path := filepath.Join(folder, e.name)
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err == nil {
			file.Close()
		}
		if parent := filepath.Dir(path); err != nil && !errors.Is(err, fs.ErrNotExist) || fspath.Exists(parent) && !proc.Writable(parent) {
			return fmt.Errorf("cannot write %s; run this as a user who may change the project's files", path)
		}
	}
	return nil
}

// edits returns the files that must change. Once the version is released it only adds what is missing, since
// hosts run the version under what is there, and its admin may have tuned that.
func (r *Release) edits(folder string, isProject, released bool) ([]edit, error) {
	entriesFile := EntriesFile
	if isProject {
		entriesFile = projectFile
	}
	var classes []entry
	for _, class := range r.Classes {
		classes = append(classes, classEntry(class))
	}
	var entries []entry
	for _, p := range r.platforms {
		entries = append(entries, entry{tag: "platform", name: p.Name, settings: []setting{{"user_friendly_name", p.Title}}, keep: true})
	}
	entries = append(entries, entry{tag: "app", name: r.App, settings: []setting{{"user_friendly_name", r.App}}, keep: true})

	var edits []edit
	for _, file := range []struct {
		name, text, root string
		entries          []entry
	}{
		{name: "templates/" + r.App + "_in", text: inputTemplate(r.shipment.Inputs)},
		{name: "templates/" + r.App + "_out", text: outputTemplate(r.shipment.Outputs)},
		{name: classesFile, root: "plan_classes", entries: classes},
		{name: entriesFile, root: "boinc", entries: entries},
	} {
		path := filepath.Join(folder, file.name)
		old, err := textfile.Read(path, path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		wanted, completed := file.text, cmp.Or(string(old), file.text)
		if file.root != "" {
			if wanted, completed, err = r.merged(list{file: path, root: file.root, text: string(old)}, file.entries); err != nil {
				return nil, err
			}
		}
		if released && wanted != completed {
			r.warn("%s differs from what this release would write, and is left as it is, since the version exists", file.name)
			wanted = completed
		}
		if wanted != string(old) {
			edits = append(edits, edit{file.name, string(old), wanted})
		}
	}
	return edits, nil
}

// merged returns a list's text with all of the entries' settings, and with only the entries that it lacks.
func (r *Release) merged(old list, entries []entry) (wanted, completed string, err error) {
	all, onlyNew := old, old
	for _, e := range entries {
		if err := all.merge(e); err != nil {
			return "", "", err
		}
		r.warnOfStaleFilters(&all, e)
		e.keep = true
		if err := onlyNew.merge(e); err != nil {
			return "", "", err
		}
	}
	return all.text, onlyNew.text, nil
}

// warnOfStaleFilters removes none, since an admin may have written it.
func (r *Release) warnOfStaleFilters(classes *list, class entry) {
	body, _, _ := classes.locate(class)
	for _, tag := range []string{"min_gpu_ram_mb", "min_nvidia_compcap"} {
		if found, _ := classes.find(tag, body); len(found) > 0 && !slices.ContainsFunc(class.settings, func(s setting) bool { return s.tag == tag }) {
			r.warn("the class %s keeps its <%s>, which the job does not ask for; remove it if other cards should get work", class.name, tag)
		}
	}
}

var plainElement = lazy.Regexp(`<(\w+)>([^<]+)</`)

func classEntry(class workunit.Class) entry {
	text, _ := xml.Marshal(class) // cannot fail for plain fields
	e := entry{tag: "plan_class", name: class.Name}
	for _, found := range plainElement().FindAllStringSubmatch(string(text), -1) {
		if found[1] != "name" {
			e.settings = append(e.settings, setting{found[1], found[2]})
		}
	}
	return e
}

// warnOfEffects names what a new version does to the project's other work.
func (r *Release) warnOfEffects(folder string, isProject bool, edits []edit) {
	project := os.DirFS(folder)
	others, _ := fs.Glob(project, "apps/*/*/*__*")
	for _, e := range edits {
		if e.name == classesFile && e.old == "" && isProject && len(others) > 0 {
			r.warn("%s is new, and turns off the server's built-in plan classes; add those that other versions use, such as that of %s", classesFile, others[0])
		} else if strings.HasPrefix(e.name, "templates/") && e.old != "" {
			r.warn("%s changes; let the app's earlier workunits finish first, since the server gives them the new version and template too", e.name)
		}
	}
	earlier, _ := fs.Glob(project, "apps/"+r.App+"/[0-9]*/*")
	for _, other := range earlier {
		version, kind := filepath.Base(filepath.Dir(other)), filepath.Base(other)
		if versionNumber(version) > versionNumber(r.Version) {
			r.warn("version %s is there, and the server sends only the highest; give a higher --version", version)
		} else if !slices.ContainsFunc(r.Versions, func(v Version) bool { return filepath.Base(v.Folder) == kind }) {
			r.warn("%s has no successor in this version, so the server goes on sending it; deprecate it on the project's admin page", other)
		}
	}
}

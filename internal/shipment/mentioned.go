package shipment

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"allot/internal/image"
	"allot/internal/job"
	"allot/internal/unpack"
	"allot/internal/wildcard"
)

// addMentioned adds the files that the job names outside the key "files".
func (l *lister) addMentioned() error {
	brought := l.broughtByArchives()
	for _, m := range l.mentions {
		if m.role == inProject {
			l.warn(m.line, "the job names %.200q in the project's folder, where a release gives each file another name; use its logical name, as with ${file:NAME}", m.name)
			continue
		}
		if m.role == written || l.app[m.name] != nil || l.BelongsToTask(m.name) || l.isUnpackedInto(m.name) || brought[m.name] {
			continue
		}
		file, found := l.locate(m.name)
		switch {
		case !filepath.IsLocal(m.name):
			if m.role == resolved || m.role == archive {
				l.Problems = append(l.Problems, fmt.Errorf("%s: %.200q lies outside the job's folder, and a volunteer will not have it; put it beside the job", l.at(m.line), m.name))
			}
		case !found:
			l.noteAbsent(m)
		case m.role != word || isScript(m.name) || l.Job.Format == job.XML: // a job.xml has no other way to name a file
			if err := l.addFile(file, m.line); err != nil {
				return err
			}
		case !l.isMentioned(m.name, resolved, archive, program):
			l.warn(m.line, "a command names %.200q, which lies beside the job and is not shipped; add it to files or [[input]], unless a step writes it", m.name)
		}
	}
	return nil
}

// noteAbsent handles a name that has no file beside the job. An archive or an earlier step may still make the file.
func (l *lister) noteAbsent(m mention) {
	const remedy = "put it there, or declare it as an [[input]] or an [[output]]"
	firstStep := slices.IndexFunc(l.Job.Steps, func(s job.Step) bool { return !s.Daemon })
	isFirst := m.role == archive || firstStep < 0 || m.line <= l.Job.Steps[firstStep].Line
	mayBeUnpacked := slices.ContainsFunc(l.Job.Unpacks, func(u job.Unpack) bool {
		name := ArchiveName(l.Job, u)
		return u.Into == "." && name != m.name && (l.Job.HasInput(name) || len(u.Setup) > 0)
	})
	source := filepath.Join(l.Folder, m.name)
	info, err := os.Stat(source)
	switch isFolder := err == nil && info.IsDir(); {
	case isFolder && l.isImage(m.name):
		_, err := image.FileSize(source)
		l.Problems = append(l.Problems, fmt.Errorf("%s: cannot use the image %s: %w", l.at(m.line), m.name, err))
	case isFolder && m.needed && isFirst:
		l.Problems = append(l.Problems, fmt.Errorf("%s: the job needs a file %.200q, and that is a folder; name a file, or pack the folder as an archive", l.at(m.line), m.name))
	case m.needed && isFirst && !mayBeUnpacked:
		l.Problems = append(l.Problems, fmt.Errorf("%s: the job needs %.200q, which is not in %s; %s", l.at(m.line), m.name, l.Folder, remedy))
	case m.role == archive:
		l.warn(m.line, "the archive %.200q is not beside the job, so it is not shipped; if a volunteer needs it, %s", m.name, remedy)
	case m.role == resolved && !mayBeUnpacked:
		l.warn(m.line, "%.200q is not beside the job, so it is not shipped; unless only the steps use it, %s", m.name, remedy)
	}
}

// ArchiveName returns the logical name of an archive.
func ArchiveName(j *job.Job, u job.Unpack) string {
	return job.CleanName(u.Archive.Expand(namesInSlot(j)))
}

// broughtByArchives lists the entries of the archives that go into the slot itself. A run at the desk leaves
// them beside the job, and they must not be shipped a second time.
func (l *lister) broughtByArchives() map[string]bool {
	if l.brought != nil {
		return l.brought
	}
	l.brought = map[string]bool{}
	for _, u := range l.Job.Unpacks {
		if file, found := l.locate(ArchiveName(l.Job, u)); found && u.Into == "." {
			_, _ = unpack.Holds(file.Source, func(entry string) bool { // measuring a damaged archive reports it
				l.brought[job.CleanName(entry)] = true
				return false
			})
		}
	}
	return l.brought
}

// addQueueInputs adds the files that are a queue's units, unless an archive or an earlier step brings them.
func (l *lister) addQueueInputs() error {
	for index, step := range l.Job.Steps {
		if !step.HasInputs() || l.Job.TasksAmong(index) > 0 {
			continue
		}
		paths, err := l.matches(l.Folder, step.Workers.Inputs)
		if err != nil {
			return fmt.Errorf("%s: cannot list the inputs: %w", l.at(step.Workers.InputsLine), err)
		}
		for _, source := range paths {
			name, _ := filepath.Rel(l.Folder, source)
			file, isFile := describe(filepath.ToSlash(name), source)
			if !isFile || !filepath.IsLocal(name) || l.BelongsToTask(file.Name) || l.isUnpackedInto(file.Name) || l.broughtByArchives()[file.Name] {
				continue
			}
			if err := l.addFile(file, step.Workers.InputsLine); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *lister) isQueueInput(name string) bool {
	return slices.ContainsFunc(l.Job.Steps, func(step job.Step) bool {
		return step.HasInputs() && wildcard.Shell(step.Workers.Inputs, namesInSlot(l.Job)).Matches(name)
	})
}

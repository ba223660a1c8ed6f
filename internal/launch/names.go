package launch

import (
	"cmp"
	"slices"

	"allot/internal/job"
	"allot/internal/slotnames"
)

// Names returns the names that the task itself has in its slot, under any grant and card. The setting
// needs no plan and no card yet. archive is the index of the one in progress, or their number when none is.
func (s Setting) Names(archive int) slotnames.Task {
	var claims []slotnames.Claim
	claim := func(name string, owner slotnames.Owner) {
		if name != "" {
			claims = append(claims, slotnames.Claim{Name: name, Owner: owner})
		}
	}
	j, values := s.Job, s.Values(NoStep)
	if claim(j.File, slotnames.JobFile); j.File == "job.xml" {
		claim("job.toml", slotnames.RivalJob)
	}
	if j.Zip != nil {
		claim(j.Zip.Archive, slotnames.Output)
	}
	for _, name := range j.NewOutputs() {
		claim(name, slotnames.Output)
	}
	for index, u := range j.Unpacks {
		// While archives are unpacked, one may bring a later one, or replace one that will not be read again.
		if index == archive || archive == len(j.Unpacks) || index < archive && u.Cache {
			claim(u.Archive.Expand(values), slotnames.Archive)
		}
		if index < archive && u.Cache {
			claim(u.Into, slotnames.CacheLink)
		}
	}
	for _, step := range j.Steps {
		streams := []job.Text{step.Streams.Stdout, step.Streams.Stderr}
		if w := step.Workers; w != nil {
			streams = append(streams, w.Streams.Stdout, w.Streams.Stderr)
		}
		for _, name := range streams {
			if !name.Uses("input", "input_name", "gpu_vendor") { // these could be any name, and a unit empties its file anyway
				claim(name.ExpandButNumbers(values, slotnames.AnyNumber), slotnames.Stream)
			}
		}
		for _, name := range step.Uploads {
			claim(name, slotnames.Output)
		}
	}
	slices.SortFunc(claims, func(a, b slotnames.Claim) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Owner, b.Owner))
	})
	t := s.Terms
	return slotnames.Task{
		Claims: slices.Compact(claims), InSlot: t.Folders.Reused, Sporadic: t.Sporadic,
		Name: t.Name.Task, Project: t.Folders.Project, Data: t.Folders.Data,
	}
}

package unpack

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"allot/internal/atomicfile"
	"allot/internal/boinc"
	"allot/internal/job"
	"allot/internal/slotnames"
	"allot/internal/textfile"
)

// guard keeps an archive from the names in the slot that have an owner. A nil one, as for a folder
// in the cache, allows everything. Its paths are relative to the slot, with no symlink among their folders.
//
// An entry that only repeats a file of some earlier run's bookkeeping is left out, so that an archive which was
// made from a used slot still works. One that a result could depend on is refused.
type guard struct {
	rule *slotnames.Rule
	// stockRules lets an archive do what it can under the stock wrapper: begin a file that a step's output
	// is appended to, replace the link to an input, and hold a file with its own name.
	stockRules bool

	symlinks []placed
	rivalJob *placed // it waits in a draft
	remarks  *remarks
}

// placed is an entry and where it went.
type placed struct{ entry, path string }

// leftOut is the error for an entry that is passed over. It holds the owner of the name.
type leftOut slotnames.Owner

func (l leftOut) Error() string { return "it has the name of " + slotnames.Owner(l).String() }

func refusal(path string, owner slotnames.Owner) error {
	return fmt.Errorf("it would take the place of %.200q, %s; rename it, pack the archive without it, or unpack into a folder", path, owner)
}

// admit returns nil if an entry may take a path.
func (g *guard) admit(path string, isFolder bool) error {
	if g == nil {
		return nil
	}
	switch owner := g.rule.Owner(path); {
	case owner == slotnames.Allot, owner == slotnames.Client, owner == slotnames.JobFile, owner == slotnames.RivalJob:
		return leftOut(owner)
	case owner == slotnames.Archive && g.stockRules && !isFolder: // the stock wrapper deletes that file once it has unpacked the archive
		return leftOut(owner)
	case owner == slotnames.Stream && g.stockRules:
		g.remarks.add("has files that a step's output will be appended to", path)
	case owner != slotnames.Nobody:
		return refusal(path, owner)
	}
	if owner := g.rule.Beneath(path); owner != slotnames.Nobody && !isFolder {
		return fmt.Errorf("it would take the place of the folder of %s; rename it, or unpack into a folder", owner)
	}
	return nil
}

// admitReplacing returns nil if what is at a path may be removed, to make room for an entry with this time.
func (g *guard) admitReplacing(path string, modified time.Time) error {
	if g == nil {
		return nil
	}
	switch {
	case isOwnCopy(path, modified):
	case g.rule.IsOutputLink(path):
		return refusal(path, slotnames.Output)
	case !g.rule.IsClientLink(path):
	case g.stockRules:
		g.remarks.add("replaces the client's links to these inputs", path)
	default:
		return refusal(path, slotnames.Input)
	}
	return nil
}

// isOwnCopy recognises the file that an entry left in an unpack that was cut short. It may read like a link of the client's.
func isOwnCopy(path string, modified time.Time) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && info.ModTime().Equal(modified)
}

// admitSecondName returns nil if a hard link may be made to a path. Writing to the link would change the file.
func (g *guard) admitSecondName(path string) error {
	if g == nil {
		return nil
	}
	path = g.rule.Place(path)
	owner := g.rule.Owner(path)
	if g.rule.IsOutputLink(path) {
		owner = slotnames.Output
	}
	if owner == slotnames.Nobody || owner == slotnames.Stream && g.stockRules {
		return nil
	}
	return fmt.Errorf("it is a hard link to %.200q, %s; pack it as a file of its own", path, owner)
}

// follow returns where a symlink leads.
func (g *guard) follow(path string) string {
	if g == nil {
		return path
	}
	return g.rule.Follow(path)
}

func (g *guard) noteSymlink(entry, path string) {
	if g != nil {
		g.symlinks = append(g.symlinks, placed{entry, path})
	}
}

var rivalDraft = atomicfile.Draft("job.toml")

// draftRival returns the draft in which a job.toml must wait. Only its content tells whether it is a job or the app's own file.
func (g *guard) draftRival(entry string) (*os.File, error) {
	g.rivalJob = &placed{entry, "job.toml"}
	_ = os.Remove(rivalDraft)
	return os.OpenFile(rivalDraft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

// settle turns the error of one entry into that of the archive.
func (g *guard) settle(entry string, err error) error {
	if owner, skipped := errors.AsType[leftOut](err); skipped {
		g.remarks.add("has entries that are left out, since each names or leads to "+slotnames.Owner(owner).String(), entry)
	} else if err != nil {
		return entryError(entry, err)
	}
	return nil
}

// finish judges what had to wait for the end of the archive: a later entry can change where a symlink leads.
func (g *guard) finish() (err error) {
	if g == nil {
		return nil
	}
	if rival := g.rivalJob; rival != nil {
		defer os.Remove(rivalDraft)
		verdict := error(leftOut(slotnames.RivalJob))
		if yieldsToXML(rivalDraft) {
			verdict = atomicfile.Rename(rivalDraft, rival.path)
		}
		err = g.settle(rival.entry, verdict)
	}
	for _, link := range g.symlinks {
		if verdict := g.judgeSymlink(link.path); verdict != nil {
			if removeErr := os.Remove(link.path); removeErr != nil {
				verdict = removeErr
			}
			if failure := g.settle(link.entry, verdict); err == nil {
				err = failure
			}
		}
	}
	return err
}

func yieldsToXML(path string) bool {
	data, err := textfile.ReadUpTo(boinc.Resolve(path), textfile.MaxTyped)
	return (err == nil || len(data) > 0) && job.Foreign(data) != ""
}

// judgeSymlink stops a link through which a program would write a file that it does not mean. One that
// only repeats the name in another folder, such as work/init_data.xml, is what a program there expects.
func (g *guard) judgeSymlink(path string) error {
	if info, err := os.Lstat(path); err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return nil // a later entry took its place
	}
	owner, reached := g.rule.Target(path)
	switch {
	case filepath.Base(reached) == filepath.Base(path):
	case owner == slotnames.Output:
		return fmt.Errorf("it is a link to %.200q, %s; pack the archive without it", reached, owner)
	case owner == slotnames.Allot, owner == slotnames.Client, owner == slotnames.JobFile:
		return leftOut(owner)
	}
	return nil
}

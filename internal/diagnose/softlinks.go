package diagnose

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"allot/internal/boinc"
	"allot/internal/proc"
	"allot/internal/textfile"
)

// Unless a file has <copy_file/>, the client puts only a soft link in the slot: one line of text that
// gives the file's path. A program that knows nothing of BOINC takes that line for the file.

// softLink is the soft link to an input, and when it was last read.
type softLink struct {
	target    string
	readAt    time.Time // zero if that is not known
	neverRead bool
}

func readSoftLink(path string) (link softLink, isLink bool) {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > 512 {
		return link, false
	}
	link = softLink{target: boinc.Resolve(path)}
	if _, err := os.Stat(link.target); link.target == path || err != nil { // an output's target does not exist yet
		return link, false
	}
	if accessed, known := accessTime(path, info); known && accessed.After(info.ModTime()) {
		link.readAt = accessed
	} else {
		link.neverRead = known
	}
	return link, true
}

const softLinkRemedy = "is only BOINC's soft link to the real file; give that file <copy_file/> in the app version or the input template"

// isNamedIn reports whether text has the real file's path, as the link gives it or as an absolute one.
func (l softLink) isNamedIn(text string) bool {
	folder, name := filepath.Base(filepath.Dir(l.target)), filepath.Base(l.target)
	return strings.Contains(filepath.ToSlash(text), folder+"/"+name)
}

// softLinkCause names a soft link that a failed program seems to have taken for the file itself.
// Most slots have links that no program opens, so it needs a sign of that.
func (r Run) softLinkCause(exit proc.Exit, lastErrors []string) string {
	output := strings.Join(lastErrors, "\n")
	quotesLink := strings.Contains(output, "soft_link")
	if !quotesLink && r.resolvesLinks() {
		return ""
	}
	named := slices.Concat(fileNamesIn(output), r.passedNames())
	for i, name := range slices.Concat(named, slotEntries()) {
		isNamed := i < len(named)
		if isNamed {
			name = inFolder(r.Spec.Dir, name)
		}
		link, isLink := readSoftLink(name)
		var suspect bool
		switch {
		case !isLink:
		case link.isNamedIn(output): // it has either printed the link's text, or followed the link
			suspect = quotesLink
		case r.wasGiven(link), r.hasFollowed(link) && !quotesLink:
		case r.isSinceStart(link.readAt): // a program that follows the link reads it too
			suspect = isNamed || quotesLink || isUnread(link.target)
		case link.neverRead: // 126 is a shell's status for a file that it may not run
			suspect = isNamed && (quotesLink || exit.Code == 126)
		default:
			suspect = isNamed
		}
		if suspect {
			return fmt.Sprintf("the likely cause is that %q %s", filepath.Base(name), softLinkRemedy)
		}
	}
	return ""
}

// fileClockLag is how far the times that the kernel gives to files may be behind the clock.
const fileClockLag = 10 * time.Millisecond

func (r Run) isSinceStart(at time.Time) bool { return at.After(r.Started.Add(-fileClockLag)) }

// hasFollowed reports whether the real file was read too, as by a program that has BOINC's library in it.
func (r Run) hasFollowed(link softLink) bool {
	info, err := os.Stat(link.target)
	if err != nil {
		return false
	}
	accessed, known := accessTime(link.target, info)
	return known && accessed.After(info.ModTime()) && r.isSinceStart(accessed)
}

// resolvesLinks reports whether the program, or the script that it was given, knows what a soft link is.
func (r Run) resolvesLinks() bool {
	mentionsLinks := func(path string, limit int64) bool {
		head := textfile.Head(path, limit)
		return strings.Contains(head, "soft_link") || strings.Contains(head, "boinc_resolve")
	}
	for _, arg := range r.Spec.Args[1:min(len(r.Spec.Args), 4)] {
		if strings.Contains(arg, "soft_link") {
			return true
		}
		// A link holds those words too.
		path := inFolder(r.Spec.Dir, arg)
		if _, isLink := readSoftLink(path); !isLink && mentionsLinks(path, 256<<10) {
			return true
		}
	}
	return mentionsLinks(r.Spec.Path, 16<<20) // a binary's strings come after all its code
}

// wasGiven reports whether the program got the real file, as an argument, a variable or a stream.
func (r Run) wasGiven(link softLink) bool {
	given := slices.Concat(r.Spec.Args, r.Spec.Env)
	for _, stream := range []*os.File{r.Spec.Stdin, r.Spec.Stdout, r.Spec.Stderr} {
		if stream != nil {
			given = append(given, stream.Name())
		}
	}
	return slices.ContainsFunc(given, link.isNamedIn)
}

// passedNames returns the arguments that may be names of files, also those in --flag=NAME.
func (r Run) passedNames() (names []string) {
	for _, arg := range r.Spec.Args[1:min(len(r.Spec.Args), 100)] {
		names = append(names, arg[strings.LastIndex(arg, "=")+1:])
	}
	return names
}

// fileNamesIn returns the words of an error message that look like names of files. A plain word such
// as "input" counts only if it is quoted, or a colon follows it.
func fileNamesIn(message string) (names []string) {
	for word := range strings.FieldsSeq(message) {
		name := strings.TrimRight(strings.TrimLeft(word, "([\"'`‘"), ")]\"'’:,;.")
		if strings.ContainsAny(name, `./\`) || strings.ContainsAny(word, `"'’:`) {
			names = append(names, name)
		}
	}
	return names
}

// slotEntries lists the top of a client's slot, but not all of a huge one.
func slotEntries() []string {
	if !boinc.InSlot() {
		return nil
	}
	slot, err := os.Open(".")
	if err != nil {
		return nil
	}
	defer slot.Close()
	names, _ := slot.Readdirnames(1000)
	slices.Sort(names)
	return names
}

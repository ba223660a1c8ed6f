package release

import (
	"fmt"
	"regexp"
	"strings"

	"allot/internal/lazy"
)

// entry is an element with a <name>, directly beneath the root of one of the project's lists.
type entry struct {
	tag, name string
	settings  []setting // the other children
	// keep says that an entry which is there already stays as its admin has written it.
	keep bool
}

// setting is a child of an entry. Its value needs no escaping.
type setting struct{ tag, value string }

// list is the text of plan_class_spec.xml or project.xml. It is edited as text, since every byte that is
// not ours must stay, and since the scheduler's parser accepts files that are not well formed.
type list struct {
	file, root string
	text       string
	// blanked is what visible has made of blankedFrom. Each of the file's entries is searched in it.
	blanked, blankedFrom string
}

var comment = lazy.Regexp(`(?s)<!--.*?(-->|\z)`)

// visible is the text with each comment blanked, at the same offsets.
func (l *list) visible() string {
	if l.blankedFrom != l.text {
		l.blankedFrom = l.text
		l.blanked = comment().ReplaceAllStringFunc(l.text, func(found string) string { return strings.Repeat(" ", len(found)) })
	}
	return l.blanked
}

func (l *list) errorAt(offset int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", l.file, 1+strings.Count(l.text[:offset], "\n"), fmt.Sprintf(format, args...))
}

func (l *list) newline() string {
	if strings.Contains(l.text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// span is the content of an element, between its tags.
type span struct{ start, end int }

var anyTag = lazy.Regexp(`<(/?)(\w+)(?:\s[^<>/]*)?>`)

// find returns the content of each element with this tag, within a span.
func (l *list) find(tag string, within span) (found []span, err error) {
	open, text := -1, l.visible()[within.start:within.end]
	for _, at := range anyTag().FindAllStringSubmatchIndex(text, -1) {
		start, end, closes := within.start+at[0], within.start+at[1], at[3] > at[2]
		switch {
		case text[at[4]:at[5]] != tag:
		case closes && open >= 0:
			found, open = append(found, span{open, start}), -1
		case closes:
			return nil, l.errorAt(start, "</%s> closes nothing; remove it, or add its start tag", tag)
		case open >= 0:
			return nil, l.errorAt(open, "<%s> is never closed; add </%[1]s>", tag)
		default:
			open = end
		}
	}
	if open >= 0 {
		return nil, l.errorAt(open, "<%s> is never closed; add </%[1]s>", tag)
	}
	return found, nil
}

// body returns the content of the root, which it makes in a file that has nothing else.
func (l *list) body() (span, error) {
	newline := l.newline()
	whole := "<" + l.root + ">" + newline + "</" + l.root + ">"
	if at := regexp.MustCompile(`<` + l.root + `\s*/>`).FindStringIndex(l.visible()); at != nil {
		l.text = l.text[:at[0]] + whole + l.text[at[1]:]
	} else if strings.Trim(l.visible(), " \t\r\n\ufeff") == "" {
		l.text += whole + newline
	}
	roots, err := l.find(l.root, span{0, len(l.text)})
	if err == nil && len(roots) != 1 {
		err = l.errorAt(0, "the file must hold one <%s>...</%[1]s>, in small letters, and be saved as UTF-8", l.root)
	}
	if err != nil {
		return span{}, err
	}
	return roots[0], nil
}

// locate returns the content of the first entry with this name, which is the one that the server uses.
func (l *list) locate(e entry) (_ span, found bool, err error) {
	body, err := l.body()
	if err != nil {
		return body, false, err
	}
	candidates, err := l.find(e.tag, body)
	for _, candidate := range candidates {
		names, err := l.find("name", candidate)
		if err != nil {
			return body, false, err
		}
		if len(names) > 0 && l.content(names[0]) == e.name {
			return candidate, true, nil
		}
	}
	return body, false, err
}

func (l *list) content(of span) string { return strings.TrimSpace(l.text[of.start:of.end]) }

// merge adds an entry, or gives the one that is there our settings. Tags that an admin has added to it stay.
func (l *list) merge(e entry) error {
	body, found, err := l.locate(e)
	switch {
	case err != nil || found && e.keep:
		return err
	case !found:
		indent := l.indentOfChildren(body)
		lines := []string{"<" + e.tag + ">", indent + setting{"name", e.name}.xml()}
		for _, s := range e.settings {
			lines = append(lines, indent+s.xml())
		}
		l.append(body, append(lines, "</"+e.tag+">"))
		return nil
	}
	for _, s := range e.settings {
		existing, _, _ := l.locate(e) // each change moves its end
		values, err := l.find(s.tag, existing)
		if err != nil {
			return err
		}
		if len(values) == 0 {
			l.append(existing, []string{s.xml()})
		} else if last := values[len(values)-1]; l.content(last) != s.value {
			l.text = l.text[:last.start] + s.value + l.text[last.end:]
		}
	}
	return nil
}

func (s setting) xml() string { return "<" + s.tag + ">" + s.value + "</" + s.tag + ">" }

var indentedTag = lazy.Regexp(`\n([ \t]+)<`)

func (l *list) indentOfChildren(of span) string {
	if found := indentedTag().FindStringSubmatch(l.visible()[of.start:of.end]); found != nil {
		return found[1]
	}
	return "  "
}

// append puts lines before an element's end tag, laid out as its other children are.
func (l *list) append(to span, lines []string) {
	newline, indent := l.newline(), l.indentOfChildren(to)
	added := indent + strings.Join(lines, newline+indent) + newline
	at := len(strings.TrimRight(l.text[:to.end], " \t"))
	if !strings.HasSuffix(l.text[:at], "\n") {
		at, added = to.end, newline+added
	}
	l.text = l.text[:at] + added + l.text[at:]
}

package cli

import (
	"slices"
	"strings"
	"unicode"

	"allot/internal/lazy"
	"allot/internal/typo"
)

// This file guesses which of Allot's flags a volunteer meant to type.

// Forums and word processors put the other dashes and quotes in place of the plain ones.
const dashes, quotes = "-‐‑‒–—−", `"'“”„‘’`

var (
	decimalComma = lazy.Regexp(`^(\d+),(\d\d?)(\D|$)`)
	twoNumbers   = lazy.Regexp(`\d\s+\d`)
	degrees      = lazy.Regexp(`^([\d.]+)(?:°?[Cc]|°)$`)
)

func isFlag(word string) bool {
	name := strings.TrimLeft(word, dashes)
	return name != word && name != "" && !strings.ContainsAny(name[:1], "0123456789.")
}

// groupFlags puts each flag together with the words that follow it.
func groupFlags(words []string) (flags [][]string) {
	for _, word := range words {
		if isFlag(word) || len(flags) == 0 {
			flags = append(flags, nil)
		}
		flags[len(flags)-1] = append(flags[len(flags)-1], word)
	}
	return flags
}

// plainName returns a flag's name in lower case, with plain hyphens inside and none in front.
func plainName(word string) string {
	word, _, _ = strings.Cut(word, "=")
	return strings.TrimLeft(strings.Map(func(r rune) rune {
		if r == '_' || strings.ContainsRune(dashes, r) {
			return '-'
		}
		return unicode.ToLower(r)
	}, word), "-")
}

// ownName returns the name of the flag of Allot's that a word is meant to be, or "".
func ownName(word string) string {
	if nearest, near := typo.Nearest(strings.TrimPrefix(plainName(word), "allot-"), ownFlagNames()); near {
		return nearest
	}
	return ""
}

// strayFlag returns an argument for the app that is plainly meant for Allot, or "".
func strayFlag(forApp []string) string {
	for _, word := range forApp {
		if name, isOwn := strings.CutPrefix(plainName(word), "allot-"); isOwn && slices.Contains(ownFlagNames(), name) {
			return word
		}
	}
	return ""
}

// splitFlag returns a flag of Allot's whose value has fallen into several words, as in "--allot-max-temperature 80 C", or nil.
// After --passthrough_child, the last of them would go to the app.
func splitFlag(words []string) []string {
	for _, flag := range groupFlags(words) {
		if !strings.HasPrefix(flag[0], ownPrefix) || ownName(flag[0]) == "set" { // any word could be a part of a parameter
			continue
		}
		if read, _ := parseOwnFlags(flag); len(read.Args) > 0 && meantFlag(flag) != nil {
			return flag
		}
	}
	return nil
}

// meantFlag returns the flag of Allot's, with its value, that these words are a slip for, or nil.
func meantFlag(flag []string) []string {
	text := strings.TrimLeft(strings.Join(flag, " "), dashes+" ")
	end := strings.IndexFunc(text+" ", func(r rune) bool { return r == '=' || unicode.IsSpace(r) })
	name := ownName(text[:end])
	if name == "" {
		return nil
	}
	if twoNumbers().MatchString(text[end:]) { // joined, they would make a third
		return nil
	}
	name, value := ownPrefix+name, strings.Trim(strings.Join(strings.Fields(text[end:]), ""), "="+quotes)
	value = degrees().ReplaceAllString(decimalComma().ReplaceAllString(value, "$1.$2$3"), "$1")
	forms := [][]string{{name, value}, {name + "=" + value}} // a switch takes its value only in the second
	if value == "" {
		forms = [][]string{{name}}
	}
	for _, meant := range forms {
		if _, err := parseWrapperArgs(meant, false); err == nil {
			return meant
		}
	}
	return nil
}

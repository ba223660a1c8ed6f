package tomlfile

import (
	"cmp"
	"slices"
	"strings"

	"allot/internal/typo"
)

// Table is a table whose keys are known. They match in any letter case.
type Table struct {
	Value
	section string
	values  map[string]Value
}

// Get returns the value of a key. An absent one has the table's line.
func (t Table) Get(key string) Value {
	if v, ok := t.values[key]; ok {
		return v
	}
	return Value{file: t.file, Key: key, Line: t.Line}
}

// Require returns the value of a key that the table must have. The example is a value for it.
func (t Table) Require(key, example string) Value {
	v := t.Get(key)
	if !v.Exists() {
		v.Fail("%s is missing %s; add a line such as %[1]s = %[3]s", key, t.section, example)
	}
	return v
}

// Table reads a table that holds only the section's keys. An absent one is empty.
func (v Value) Table(section Section) Table {
	t := Table{Value: v, section: section.Name, values: map[string]Value{}}
	for _, entry := range v.Entries() {
		key := strings.ToLower(entry.Key)
		if first, twice := t.values[key]; twice {
			entry.Fail("%s differs only in letter case from %s on line %d; spell it one way, and give a key once",
				entry.Key, first.Key, first.Line)
		}
		if !section.Open && !slices.Contains(section.Keys, key) && v.file.err == nil { // advice is costly, and only the first counts
			entry.Fail("unknown key %.60q %s; %s", entry.Key, section.Name, v.file.adviseOnKey(key, section))
		}
		t.values[key] = entry
	}
	return t
}

func (f *File) adviseOnKey(key string, section Section) string {
	var homes []string
	for _, other := range f.sections {
		if slices.Contains(other.Keys, key) {
			homes = append(homes, other.Name)
		}
	}
	if len(homes) > 0 {
		return "it belongs " + strings.Join(homes, " or ")
	}
	return typo.Suggest(key, section.Keys)
}

// Entries returns the members of a table whose keys are free, in the file's order.
func (v Value) Entries() []Value {
	content, ok := v.raw.(map[string]any)
	if _, repeats := v.raw.([]map[string]any); repeats {
		v.Fail("%s is one table; write its header with single brackets", v.Key)
	} else if !ok && v.Exists() {
		v.wrongType("a table of key = value pairs")
	}
	entries := make([]Value, 0, len(content))
	for key := range content {
		entries = append(entries, v.lookup(key))
	}
	slices.SortFunc(entries, func(a, b Value) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.place.order, b.place.order), cmp.Compare(a.Key, b.Key))
	})
	return entries
}

func (v Value) lookup(key string) Value {
	content, _ := v.raw.(map[string]any)
	at := cmp.Or(v.place.children[key], &place{line: v.Line})
	return Value{file: v.file, Key: key, Line: at.line, raw: content[key], place: at}
}

// List returns the items of a list of at most limit. Each has the list's key and its own line.
func (v Value) List(limit int) []Value {
	raws, ok := v.raw.([]any)
	if tables, repeats := v.raw.([]map[string]any); repeats {
		for _, table := range tables {
			raws = append(raws, table)
		}
	} else if !ok && v.Exists() {
		v.wrongType(`a list, such as ["a", "b"]`)
	}
	var items []Value
	for i, raw := range raws {
		at := &place{line: v.Line}
		if i < len(v.place.items) {
			at = v.place.items[i]
		}
		item := Value{file: v.file, Key: v.Key, Line: at.line, raw: raw, place: at}
		if i == limit {
			item.Fail("%s has %d entries, and the limit is %d; use fewer", v.Key, len(raws), limit)
			return nil
		}
		items = append(items, item)
	}
	return items
}

// Tables reads a [[list of tables]].
func (v Value) Tables(section Section, limit int) []Table {
	switch v.raw.(type) {
	case nil, []any, []map[string]any:
	default:
		v.Fail("%s is a list of tables; start each one with the line [[%[1]s]]", v.Key)
	}
	var tables []Table
	for _, item := range v.List(limit) {
		tables = append(tables, item.Table(section))
	}
	return tables
}

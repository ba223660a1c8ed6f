package job

import (
	"fmt"
	"time"
)

// digestNode is one place in a job. It adds the lines that the digest hashes, such as
//
//	.Steps[0].Command[1]="run.py"
//
// Their form is as fixed as their keys.
type digestNode struct {
	path  string
	lines *[]string
}

func (d digestNode) key(name string) digestNode { return digestNode{d.path + "." + name, d.lines} }

func (d digestNode) addf(format string, args ...any) {
	*d.lines = append(*d.lines, d.path+fmt.Sprintf(format, args...))
}

func (d digestNode) flag(value bool) {
	if value {
		d.addf("=true")
	}
}

func (d digestNode) str(value string) {
	if value != "" {
		d.addf("=%q", value)
	}
}

func (d digestNode) float(value float64) {
	if value != 0 {
		d.addf("=%v", value)
	}
}

func (d digestNode) text(value Text)              { d.str(string(value)) }
func (d digestNode) integer(value int)            { digestNumber(d, value, 0) }
func (d digestNode) bytes(value uint64)           { digestNumber(d, value, 0) }
func (d digestNode) duration(value time.Duration) { digestNumber(d, value, 0) }

func digestNumber[T ~int | ~int64 | ~uint64](d digestNode, value, byDefault T) {
	if value != byDefault {
		d.addf("=%d", value)
	}
}

// digestList adds a line for each position too, since an empty item adds none of its own.
func digestList[T any](d digestNode, items []T, add func(digestNode, T)) {
	for i, item := range items {
		position := digestNode{fmt.Sprintf("%s[%d]", d.path, i), d.lines}
		position.addf("")
		add(position, item)
	}
}

// digestOptional tells a table that holds only zeros from one that is absent.
func digestOptional[T any](d digestNode, table *T, add func(digestNode, T)) {
	if table != nil {
		d.addf("=given")
		add(d, *table)
	}
}

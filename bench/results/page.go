package results

import (
	"bytes"
	"embed"
	"math"
	"os"
	"path/filepath"
	"strings"
	"text/template"
)

// A Page is a page of the docs that has a run of its own.
type Page string

// The pages.
const (
	Benchmarks Page = "benchmarks" // what Allot costs, and whether it keeps its promises
	Work       Page = "work"       // finished work per granted CPU second
	Vectors    Page = "vectors"    // the Python package's vector environments
	Isolation  Page = "isolation"  // what the sandbox and images add to a start
)

// File returns the page's name within the docs.
func (p Page) File() string { return string(p) + ".md" }

const plotName = "images/benchmarks.svg"

// files lists what Draw writes for the page. Each has a template of the same name.
func (p Page) files() []string {
	if p == Benchmarks {
		return []string{plotName, p.File()}
	}
	return []string{p.File()}
}

//go:embed *.tmpl
var templates embed.FS

var backends = []string{"signals", "cgroup1", "cgroup2"}

// A series finds samples. A * in its path stands for a column, such as a back end.
type series func(column string) Samples

// A statistic is a method of Samples, such as Median.
type statistic func(Samples) Figure

// A target is the range in which a figure should lie.
type target struct{ low, high float64 }

var noTarget = target{math.Inf(-1), math.Inf(1)}

func atMost(high float64) target { return target{noTarget.low, high} }
func atLeast(low float64) target { return target{low, noTarget.high} }

func (t target) String() string {
	switch {
	case t == noTarget:
		return ""
	case t == atMost(0):
		return "0"
	case t.low == noTarget.low:
		return "≤ " + number(t.high)
	case t.high == noTarget.high:
		return "≥ " + number(t.low)
	}
	return number(t.low) + " to " + number(t.high)
}

// judge makes a figure bold if it misses the target.
func (t target) judge(f Figure) string {
	if f.Count > 0 && (f.Value < t.low || f.Value > t.high) {
		return "**" + f.String() + "**"
	}
	return f.String()
}

func (r *Run) of(path string) series {
	return func(column string) Samples { return r.Samples[strings.ReplaceAll(path, "*", column)] }
}

// cells gives the target and then a figure for each column.
func cells(typical statistic, s series, t target, columns ...string) string {
	texts := []string{t.String()}
	for _, column := range columns {
		if column == "stock" { // the targets are Allot's
			texts = append(texts, typical(s(column)).String())
		} else {
			texts = append(texts, t.judge(typical(s(column))))
		}
	}
	return strings.Join(texts, " | ")
}

// functions are the words of the page's template.
func (r *Run) functions() template.FuncMap {
	return template.FuncMap{
		"of": r.of,
		"over": func(above, below string) series {
			return func(column string) Samples { return r.of(above)(column).Over(r.of(below)(column)) }
		},
		"median": func() statistic { return Samples.Median },
		"mean":   func() statistic { return Samples.Mean },
		"worst":  func() statistic { return Samples.Worst },
		"percentile": func(percent int) statistic {
			return func(s Samples) Figure { return s.Percentile(percent) }
		},

		"atMost":   atMost,
		"atLeast":  atLeast,
		"within":   func(low, high float64) target { return target{low, high} },
		"noTarget": func() target { return noTarget },
		"noMoreThan": func(typical statistic, s series) target {
			if f := typical(s("")); f.Count > 0 {
				return atMost(f.Value)
			}
			return noTarget
		},

		"one":   func(typical statistic, s series, t target) string { return t.judge(typical(s(""))) },
		"plain": func(typical statistic, s series) string { return typical(s("")).String() },
		"cells": cells,
		"allot": func(typical statistic, s series, t target) string { return cells(typical, s, t, backends...) },
		"both": func(typical statistic, s series, t target) string {
			return cells(typical, s, t, append(backends, "stock")...)
		},
		"count":  func(path string) int { return len(r.Samples[path]) },
		"list":   func(words ...string) []string { return words },
		"panels": r.panels,
	}
}

// Draw writes the run's page, and its plot if it has one, into a folder.
func (r *Run) Draw(folder string) error {
	parsed, err := template.New("").Option("missingkey=zero").Funcs(r.functions()).ParseFS(templates, "*.tmpl")
	if err != nil {
		return err
	}
	for _, name := range r.Page.files() {
		var text bytes.Buffer
		if err := parsed.ExecuteTemplate(&text, filepath.Base(name)+".tmpl", r); err != nil {
			return err
		}
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, text.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}

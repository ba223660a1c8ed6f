// Bench measures Allot beside the stock wrapper and its other peers. scripts/bench builds and runs it.
// Each part records named samples, and package results turns them into a page of the docs.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"allot/bench/results"
	"allot/internal/testkit"
)

var (
	pageName    = pflag.String("page", string(results.Benchmarks), "the page to measure: 'benchmarks', 'work', 'vectors' or 'isolation'")
	stockPath   = pflag.String("stock", "", "BOINC's stock wrapper")
	allotPath   = pflag.String("allot", "", "measure this binary in place of a build of the working tree")
	earlierPath = pflag.String("earlier", "", "an earlier Allot, to measure beside this one")
	pythonPath  = pflag.String("python", "python3", "a Python with Gymnasium and Stable-Baselines3; for Atari and MuJoCo, with those too")
	resultsDir  = pflag.String("results", "", "the folder that keeps each run's samples")
	backends    = pflag.StringSlice("backends", []string{"signals", "cgroup1", "cgroup2"}, "the back ends to measure, where the host has them")
	only        = pflag.String("only", "", "run just this part, or this path in one, such as 'overhead/32 workers/steps'")
	quick       = pflag.Bool("quick", false, "take one sample of each figure, at small sizes")
	drawFrom    = pflag.String("draw", "", "measure nothing, and write the page from this results.json")
)

// sized chooses between the real size of something and that for --quick.
func sized[T any](full, small T) T {
	if *quick {
		return small
	}
	return full
}

// selected reports whether a trial is within --only, or on the way to it.
func selected(name string) bool {
	return strings.HasPrefix(name, *only) || strings.HasPrefix(*only, name+"/")
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	pflag.Parse()
	work := measureAll
	if *drawFrom != "" {
		work = redraw
	}
	if err := work(); err != nil {
		log.Fatal(err)
	}
}

func redraw() error {
	run, err := results.Load(*drawFrom)
	if err != nil {
		return err
	}
	if pflag.CommandLine.Changed("page") && results.Page(*pageName) != run.Page {
		return fmt.Errorf("cannot draw the page %q: that run measured the page %q", *pageName, run.Page)
	}
	return draw(run, filepath.Dir(*drawFrom))
}

// draw writes the page into the docs or, if the run is partial, beside its results.
func draw(run *results.Run, folder string) error {
	if !run.Partial {
		folder = filepath.Join(testkit.Root(), "docs")
	}
	log.Printf("writing %s", filepath.Join(folder, run.Page.File()))
	return run.Draw(folder)
}

func checkFlags(page results.Page, parts []part) error {
	switch {
	case pflag.NArg() > 0:
		return fmt.Errorf("cannot use %q: see --help", pflag.Arg(0))
	case len(parts) == 0:
		return fmt.Errorf("cannot measure the page %q: the pages are %s, %s, %s and %s", page, results.Benchmarks, results.Work, results.Vectors, results.Isolation)
	case page == results.Work && runtime.NumCPU() != hostCPUs:
		return fmt.Errorf("cannot measure this page on %d CPUs: start the run on %d, as with 'taskset -c 0,1'", runtime.NumCPU(), hostCPUs)
	case page == results.Work && pflag.CommandLine.Changed("backends"):
		return errors.New("cannot use --backends: this page measures only the signals back end")
	case page == results.Benchmarks && *earlierPath == "" && strings.HasPrefix(*only, comparePart.name):
		return errors.New("cannot compare: give --earlier PATH")
	case !slices.ContainsFunc(parts, func(p part) bool { return selected(p.name) }):
		return fmt.Errorf("cannot run only %q: the parts of this page are %v", *only, parts)
	case page != results.Vectors && page != results.Isolation && *stockPath == "" && *only == "" && !*quick:
		return errors.New("cannot write the page without its peer: give --stock PATH, or --only or --quick")
	case page == results.Work && *earlierPath == "" && *only == "" && !*quick:
		return errors.New("cannot write the page without its peer: give --earlier PATH, or --only or --quick")
	}
	for _, program := range []*string{allotPath, earlierPath, stockPath, pythonPath} {
		if *program == "" {
			continue
		}
		path, err := exec.LookPath(*program)
		if err == nil {
			*program, err = filepath.Abs(path)
		}
		if err != nil && program != pythonPath { // only some parts need that
			return fmt.Errorf("cannot find a wrapper: %w", err)
		}
	}
	return nil
}

func measureAll() error {
	page := results.Page(*pageName)
	parts := partsOf(page)
	if err := checkFlags(page, parts); err != nil {
		return err
	}
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	ctx, cancel := context.WithTimeout(interrupted, runLimit)
	defer cancel()
	folder := filepath.Join(*resultsDir, time.Now().Format("20060102-150405"))
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	saved := filepath.Join(folder, "results.json")
	log.Printf("the samples go to %s", saved)

	notes := &notebook{Run: results.Run{Version: results.Version, Page: page, Partial: true, Facts: facts(page), Samples: map[string]results.Samples{}}}
	var failures []string
	for _, p := range parts {
		if selected(p.name) && interrupted.Err() == nil {
			failures = append(failures, p.run(ctx, notes)...)
			notes.Partial = *quick || *only != "" || pflag.CommandLine.Changed("backends") ||
				len(notes.Parts) < len(parts) || interrupted.Err() != nil
			if err := notes.Save(saved); err != nil {
				return err
			}
		}
	}
	fmt.Print(notes.Comparison())
	err := draw(&notes.Run, folder)
	if len(failures) > 0 {
		err = errors.Join(err, fmt.Errorf("these failed: %s", strings.Join(failures, "; ")))
	}
	return err
}

func (p part) run(ctx context.Context, notes *notebook) (failures []string) {
	ctx, cancel := context.WithTimeout(ctx, p.limit)
	defer cancel()
	began := time.Now()
	notes.Parts = append(notes.Parts, results.Part{Name: p.name})
	(&trial{ctx: ctx, notes: notes}).run(p.name, func(t *trial) {
		for _, program := range []*string{allotPath, earlierPath, stockPath} {
			if original := *program; original != "" {
				*program = privateCopy(t, original)
				t.Cleanup(func() { *program = original })
			}
		}
		p.measure(t)
	})
	outcome := &notes.Parts[len(notes.Parts)-1]
	outcome.Seconds = time.Since(began).Seconds()
	for _, name := range slices.Sorted(maps.Keys(notes.Samples)) {
		if strings.HasPrefix(name, p.name+"/") && p.name != comparePart.name { // that part ends with its own table
			fmt.Printf("%-66s %s\n", name, notes.Samples[name].Median())
		}
	}
	log.Printf("%s took %.0f s", p.name, outcome.Seconds)
	return outcome.Failures
}

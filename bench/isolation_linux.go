package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"allot/bench/results"
	"allot/internal/testkit"
	"allot/internal/testkit/images"
)

// An isolatedJob is ten empty steps with one input and one output, in the sandbox or in an image of so many files.
type isolatedJob struct {
	name       string
	sandbox    bool
	imageFiles int

	slot *testkit.Slot
}

const isolatedSteps = 10

// isolation times the starts of jobs that differ only in that. They take turns, and each is compared with the plain one of its round.
func isolation(t *trial) {
	jobs := []*isolatedJob{
		{name: "plain"}, {name: "sandbox", sandbox: true},
		{name: "small image", sandbox: true, imageFiles: 500}, {name: "large image", sandbox: true, imageFiles: sized(10_000, 1000)},
	}
	for _, job := range jobs {
		job.prepare(t)
		job.time(t, "warm-up")
	}
	syscall.Sync()
	for round := range rounds(150, 3*time.Minute) { // the ledger has room for 4,096 time stamps
		var plainFirst, plainBetween float64
		for i, job := range jobs {
			first, between := job.time(t, fmt.Sprint(round))
			if i == 0 {
				plainFirst, plainBetween = first, between
			}
			t.add(job.name+"/first step ms", first)
			t.add(job.name+"/first step added ms", first-plainFirst)
			t.add(job.name+"/between steps ms", between)
			t.add(job.name+"/between steps added ms", between-plainBetween)
		}
	}
}

func (j *isolatedJob) prepare(t *trial) {
	j.slot = testkit.NewSlot(t, testkit.Signals)
	j.slot.Program = privateCopy(t, *allotPath)
	stampStart(j.slot)
	j.slot.Write(filepath.Join(j.slot.ProjectDir, "input"), "")
	var layer images.Entries
	for i := range j.imageFiles {
		layer = append(layer, images.File(fmt.Sprintf("usr/share/%d/%d", i/20, i), "text"))
	}
	if j.imageFiles > 0 {
		testkit.Check(t, os.Rename(images.Image{Layers: []images.Entries{layer}}.Write(t), filepath.Join(j.slot.ProjectDir, "app.tar")))
	}
}

// time runs the job as a new task. It returns the milliseconds before the first step, and the median of those between steps.
func (j *isolatedJob) time(t *trial, task string) (first, between float64) {
	s, app := j.slot, testkit.FakeApp(t)
	s.Dir = filepath.Join(filepath.Dir(s.Dir), task)
	s.Link("input", "input")
	s.Link("output", "output_"+task)
	step := "[[step]]\ncommand = " + testkit.Command(t, "rest 0 exec "+app+" beat 1000 rest 0") + "\nenv = { FAKEAPP_LEDGER = '" + s.Ledger.Path + "' }\n"
	if j.imageFiles > 0 {
		s.Link("app.tar", "app.tar")
		step += "image = 'app.tar'\n"
	}
	text := strings.Repeat(step, isolatedSteps)
	if j.sandbox {
		text += fmt.Sprintf("[sandbox]\nread = ['%s']\nwrite = ['%s']\n", app, s.Ledger.Path)
	}
	s.Write("job.toml", text)
	known := len(s.Ledger.Members())
	awaitSuccess(t, s.Start())
	if j.sandbox && !strings.Contains(s.Stderr(), "files enforced, network enforced") {
		t.Fatal("the sandbox has not held")
	}
	stamps := s.Ledger.Members()[known:]
	var gaps results.Samples
	for pair := range slices.Chunk(stamps[:2*isolatedSteps], 2) {
		gaps = append(gaps, milliseconds(pair[1].LastBeat.Sub(pair[0].LastBeat)))
	}
	return gaps[0], gaps[1:].Median().Value
}

package main

import (
	"time"

	"allot/bench/results"
)

// A part's rounds keep it well within its limit, which is there so that a hang leaves time for the others.
type part struct {
	name    string
	measure func(*trial)
	limit   time.Duration
}

func (p part) String() string { return p.name }

const runLimit = 60 * time.Minute

// benchmarkParts measure docs/benchmarks.md.
var benchmarkParts = []part{
	{"overhead", overhead, 6 * time.Minute},
	{"cap", cpuCap, 5 * time.Minute},
	{"promises", promises, 5 * time.Minute},
	{"unpack", unpacking, 4 * time.Minute},
	{"queue", queue, 5 * time.Minute},
}

// comparePart is added to those when --earlier is given.
var comparePart = part{"compare", compare, 7 * time.Minute}

// hostCPUs is the size of host for which the cases of docs/work.md are laid out.
const hostCPUs = 2

// workParts measure docs/work.md.
var workParts = []part{
	{"solver", selfSizingSolver, 4 * time.Minute},
	{"programs", realPrograms, 26 * time.Minute},
	{"fixed", fixedThreads, 5 * time.Minute},
	{"persistent", persistentQueue, 8 * time.Minute},
	{"foreign", foreignLoad, 9 * time.Minute},
	{"foreground", foreground, 3 * time.Minute},
}

// vectorParts measure docs/vectors.md.
var vectorParts = []part{
	{"simulators", atariAndMuJoCo, 10 * time.Minute},
	{"overlap", vectorOverlap, 5 * time.Minute},
	{"speed", vectorSpeed, 12 * time.Minute},
	{"state", vectorState, 3 * time.Minute},
	{"memory", vectorMemory, 5 * time.Minute},
}

// partsOf returns none for an unknown page.
func partsOf(page results.Page) []part {
	switch {
	case page == results.Work:
		return workParts
	case page == results.Vectors:
		return vectorParts
	case page == results.Isolation:
		return []part{{"starts", isolation, 4 * time.Minute}}
	case page != results.Benchmarks:
		return nil
	case *earlierPath != "":
		return append(benchmarkParts, comparePart)
	}
	return benchmarkParts
}

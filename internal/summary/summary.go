// Package summary turns the reports of a batch of tasks into what its scientist should fix.
package summary

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"allot/internal/report"
)

// Summary is a batch. docs/results.md describes its JSON.
type Summary struct {
	Version  int       `json:"version"`
	Results  int       `json:"results"`
	Done     int       `json:"done"`
	Failed   int       `json:"failed"`
	NoReport int       `json:"no_report"` // also among Failures, but not in Failed: they may have succeeded
	Failures []Failure `json:"failures"`

	// Results that have not run to an end. With Done, Failed and NoReport they add up to Results.
	Unsent     int `json:"unsent"`
	InProgress int `json:"in_progress"`
	Pending    int `json:"pending"` // unsent or in progress: only server_state tells which

	// Of those that the server counts as done.
	DoneWithoutReport int `json:"done_without_report"`
	Invalid           int `json:"invalid"`

	Outcomes map[string]int `json:"outcomes"` // the server's own count of each, where the input gives it

	// Units that max_failed has let pass, and the tasks that had any. Both are of the tasks that are done.
	FailedUnits          int `json:"failed_units"`
	TasksWithFailedUnits int `json:"tasks_with_failed_units"`

	// Of every task that has run.
	CPUSeconds        float64   `json:"cpu_seconds"`
	GrantedCPUSeconds float64   `json:"granted_cpu_seconds"`
	Grants            []Grant   `json:"grants"`
	TooWide           []TooWide `json:"too_wide"`
	Memory            Spread    `json:"peak_memory_bytes"`
	NearMemoryLimit   int       `json:"near_memory_limit"` // of those that are done

	// Of the tasks that are done.
	CreditPerHour Spread    `json:"credit_per_hour"`
	Outliers      []Outlier `json:"outliers"`

	Findings []string `json:"findings"`
	Notes    []string `json:"notes"` // what the figures leave out; the caller adds those of Collect
}

// Grant is the tasks that had one grant. Each figure is a median.
type Grant struct {
	CPUs          float64 `json:"cpus"`
	Tasks         int     `json:"tasks"`
	Used          float64 `json:"cpus_used"`
	Wanted        float64 `json:"cpus_wanted"` // 0: the tasks do not say
	Held          float64 `json:"held_share"`  // of the time
	Memory        uint64  `json:"peak_memory_bytes"`
	CreditPerHour float64 `json:"credit_per_hour"`
}

// Spread is how a figure varies.
type Spread struct {
	Count  int     `json:"count"`
	Min    float64 `json:"min"`
	Median float64 `json:"median"`
	Max    float64 `json:"max"`
}

// Outlier is a task whose credit per hour is far from that of its peers.
type Outlier struct {
	Source        string  `json:"source"`
	Task          string  `json:"task,omitempty"`
	CPUs          float64 `json:"cpus"`
	Credit        float64 `json:"credit"`
	Seconds       float64 `json:"wall_seconds"`
	CreditPerHour float64 `json:"credit_per_hour"`
	Ratio         float64 `json:"ratio"` // to the median of its peers
}

const (
	// outlierRatio is beyond what the speeds of hosts commonly explain.
	outlierRatio = 3
	// fewestPeers at one grant give a median of their own; with fewer, the whole batch is compared.
	fewestPeers = 5
	// nearLimit is the share of the memory limit above which the next task may pass it.
	nearLimit = 0.9
	// shortestRun leaves out the tasks that never started, whose rates mean nothing.
	shortestRun = 0.001
)

// Make sums up the results.
func Make(results []Result) Summary {
	s := Summary{Version: 1, Results: len(results), Failures: failures(results), Grants: []Grant{}, Outliers: []Outlier{}, Outcomes: map[string]int{}}
	var ran, paid []Result
	results, s.Notes = withoutCooling(results)
	for _, r := range results {
		if s.count(r); r.Report == nil || r.Report.WallSeconds < shortestRun {
			continue
		}
		ran = append(ran, r)
		s.CPUSeconds += r.Report.CPUSeconds
		s.GrantedCPUSeconds += cmp.Or(r.Report.MeanCPUs, r.Report.CPUs) * r.Report.WallSeconds
		if r.succeeded() && r.hasLastReport() {
			paid = append(paid, r)
		}
		if limit := float64(r.Report.MemoryLimit); r.succeeded() && limit > 0 && peakMemory(r.Report) > nearLimit*limit {
			s.NearMemoryLimit++
		}
	}
	s.Memory, s.CreditPerHour = spread(ran, peakMemory), spread(paid, creditPerHour)
	s.addGrants(byGrant(ran), byGrant(paid), spread(paid, creditPerCPUHour).Median)
	s.TooWide = tooWide(ran)
	s.Findings = s.findings(byGrant(ran), byGrant(paid))
	return s
}

func (s *Summary) count(r Result) {
	if r.server.outcome.given {
		s.Outcomes[r.server.outcomeName()]++
	}
	switch r.verdict() {
	case unknown:
		s.NoReport++
	case failed:
		s.Failed++
	case unsent:
		s.Unsent++
	case inProgress:
		s.InProgress++
	case pending:
		s.Pending++
	case succeeded:
		if s.Done++; r.server.validateState.is(validateInvalid) {
			s.Invalid++
		}
		if !r.hasLastReport() {
			s.DoneWithoutReport++
			return
		}
		s.FailedUnits += r.Report.FailedUnits
		s.TasksWithFailedUnits += min(1, r.Report.FailedUnits)
	}
}

func (s *Summary) addGrants(ran, paid map[float64][]Result, batchPerCPU float64) {
	for _, cpus := range slices.Sorted(maps.Keys(ran)) {
		median := func(figure func(*report.Report) float64) float64 { return spread(ran[cpus], figure).Median }
		rates := spread(paid[cpus], creditPerHour)
		s.Grants = append(s.Grants, Grant{
			CPUs: cpus, Tasks: len(ran[cpus]), Memory: uint64(median(peakMemory)), CreditPerHour: rates.Median,
			Used:   median(cpusUsed),
			Wanted: median(func(r *report.Report) float64 { return r.CPUsWanted }),
			Held:   median(heldShare),
		})
		fewPeers := rates.Count < fewestPeers
		if fewPeers {
			rates = s.CreditPerHour
		}
		for _, r := range paid[cpus] {
			rate := creditPerHour(r.Report)
			ratio := rate / rates.Median
			perCPU := ratio
			if fewPeers { // a wider task rightly earns more in an hour
				perCPU = creditPerCPUHour(r.Report) / batchPerCPU
			}
			if rates.Median > 1e-18 && (min(ratio, perCPU) > outlierRatio || max(ratio, perCPU) < 1.0/outlierRatio) {
				s.Outliers = append(s.Outliers, Outlier{r.Source, r.Report.Task, cpus, r.Report.Credit, r.Report.WallSeconds, rate, ratio})
			}
		}
	}
	distance := func(o Outlier) float64 { return math.Abs(math.Log(o.Ratio)) }
	slices.SortStableFunc(s.Outliers, func(a, b Outlier) int { return cmp.Compare(distance(b), distance(a)) })
}

func byGrant(results []Result) map[float64][]Result {
	groups := map[float64][]Result{}
	for _, r := range results {
		cpus := math.Round(r.Report.CPUs*100) / 100 // a server computes a slightly different fraction for each host
		groups[cpus] = append(groups[cpus], r)
	}
	return groups
}

func peakMemory(r *report.Report) float64    { return float64(r.PeakMemory) }
func creditPerHour(r *report.Report) float64 { return r.Credit * 3600 / r.WallSeconds }

func heldShare(r *report.Report) float64 { return min(1, r.HeldSeconds/r.WallSeconds) }
func cpusUsed(r *report.Report) float64  { return r.CPUSeconds / r.WallSeconds }

func creditPerCPUHour(r *report.Report) float64 {
	return creditPerHour(r) / cmp.Or(r.MeanCPUs, r.CPUs, 1)
}

func spread(results []Result, figure func(*report.Report) float64) Spread {
	var values []float64
	for _, r := range results {
		values = append(values, figure(r.Report))
	}
	n := len(values)
	if slices.Sort(values); n == 0 {
		return Spread{}
	}
	return Spread{n, values[0], (values[(n-1)/2] + values[n/2]) / 2, values[n-1]}
}

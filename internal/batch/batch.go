// Package batch reads what a cluster's scheduler has granted on this node.
package batch

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"allot/internal/lazy"
	"allot/internal/size"
	"allot/internal/textfile"
)

// Grant is this node's share of a batch job. A zero figure was not given.
type Grant struct {
	System string // empty outside a batch job

	CPUs         float64
	CPUsSource   string
	Memory       uint64
	MemorySource string
	// GPUs lists the job's cards as CUDA_VISIBLE_DEVICES does.
	GPUs, GPUsSource string

	Warnings []string // what was passed over
}

// reader fills a Grant from the first variable that is sound.
type reader struct {
	Grant
	lookup func(string) (string, bool)
	host   string
}

// A job of one system may start another's, so the likelier inner one comes first.
var systems = []struct {
	name    string
	markers []string
	read    func(*reader)
}{
	{"HTCondor", []string{"_CONDOR_MACHINE_AD", "_CONDOR_JOB_AD"}, (*reader).condor},
	{"Slurm", []string{"SLURM_JOB_ID", "SLURM_JOBID", "SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"}, (*reader).slurm},
	{"Torque", []string{"PBS_NP"}, (*reader).pbs},
	{"PBS", []string{"PBS_JOBID", "PBS_NUM_PPN"}, (*reader).pbs}, // some sites add Torque's PBS_NUM_PPN
	{"LSF", []string{"LSB_JOBID", "LSB_MCPU_HOSTS", "LSB_DJOB_NUMPROC"}, (*reader).lsf},
	{"Grid Engine", []string{"NSLOTS"}, (*reader).gridEngine},
}

// Detect reads this process's environment.
func Detect() Grant {
	host, _ := os.Hostname()
	return detect(os.LookupEnv, host)
}

func detect(lookup func(string) (string, bool), host string) Grant {
	r := &reader{lookup: lookup, host: host}
	for _, system := range systems {
		if slices.ContainsFunc(system.markers, r.has) {
			r.System = system.name
			system.read(r)
			if r.CPUs == 0 {
				r.Warnings = append(r.Warnings, r.System+" names no CPUs for this node, so the CPU grant is 1; give --cpus")
				r.CPUs, r.CPUsSource = 1, "the least that "+r.System+" grants"
			}
			break
		}
	}
	return r.Grant
}

func (r *reader) has(name string) bool {
	_, set := r.lookup(name)
	return set
}

func (r *reader) text(name string) string {
	value, _ := r.lookup(name)
	return strings.TrimSpace(value)
}

func (r *reader) passOver(name, why string) {
	r.Warnings = append(r.Warnings, fmt.Sprintf("%s's %s=%.60q is passed over: %s", r.System, name, r.text(name), why))
}

func (r *reader) source(name string) string { return r.System + "'s " + name }

// count returns a variable's whole number above 0, or 0.
func (r *reader) count(name string) int {
	n := positive(r.text(name))
	if n == 0 && r.has(name) {
		r.passOver(name, "it is not a whole number above 0")
	}
	return n
}

func positive(text string) int {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return 0
	}
	return int(max(n, 0))
}

// cpus takes a variable's count, unless an earlier one has given it.
func (r *reader) cpus(name string, count func(name string) int) {
	if r.CPUs == 0 && r.has(name) {
		r.CPUs, r.CPUsSource = float64(count(name)), r.source(name)
	}
}

func (r *reader) memory(name string, bytes float64) {
	if r.Memory == 0 && bytes > 0 {
		r.Memory, r.MemorySource = uint64(math.Min(bytes, size.Max)), r.source(name)
	}
}

// An entry of CUDA_VISIBLE_DEVICES is a card's number, or the start of its UUID.
var cardList = lazy.Regexp(`^(?:(?:\d{1,3}|(?:GPU|MIG)-[\w/-]+)\s*(?:,\s*|$))+$`)

// What schedulers write for a job with no card. HTCondor's is a number that no card has.
var noCards = []string{"", "-1", "NoDevFiles", "none", "10000"}

// gpus prefers the scheduler's own fence, whose numbers are those that the job sees.
func (r *reader) gpus(name, list string) {
	if visible := r.text("CUDA_VISIBLE_DEVICES"); r.has("CUDA_VISIBLE_DEVICES") {
		name, list = "CUDA_VISIBLE_DEVICES", visible
	}
	switch {
	case slices.Contains(noCards, list):
	case cardList().MatchString(list):
		r.GPUs, r.GPUsSource = strings.TrimSuffix(strings.Join(strings.Fields(list), ""), ","), r.source(name)
	default:
		r.passOver(name, "it does not list cards by number or UUID")
	}
}

// wholeJob reads a variable that counts the CPUs of all of the job's nodes. It uses the figure only if nothing
// suggests that there are several nodes.
func (r *reader) wholeJob(name string, otherNodes bool) {
	if r.CPUs == 0 && otherNodes && r.has(name) {
		r.passOver(name, "it counts other nodes too")
		return
	}
	r.cpus(name, r.count)
}

// slots adds up each host's count, by its name without the domain.
type slots map[string]int

func shortName(host string) string {
	if _, err := netip.ParseAddr(host); err == nil {
		return host
	}
	name, _, _ := strings.Cut(strings.ToLower(host), ".")
	return name
}

// add leaves a host at 0 once one of its counts is unsound, since the sum would be too low.
func (s slots) add(host string, count int) {
	sum, seen := s[shortName(host)]
	if count == 0 || (seen && sum == 0) {
		sum, count = 0, 0
	}
	s[shortName(host)] = sum + count
}

// addPair takes a host and its count from the start of words.
func (s slots) addPair(words []string) {
	count := 0
	if len(words) > 1 {
		count = positive(words[1])
	}
	s.add(words[0], count)
}

// onThisNode picks our count. A job on one host runs here, whatever the scheduler calls that host.
func (r *reader) onThisNode(name string, hosts slots) int {
	for host, count := range hosts {
		if count > 0 && (len(hosts) == 1 || host == shortName(r.host)) {
			return count
		}
	}
	r.passOver(name, "it gives no count for "+r.host)
	return 0
}

// maxFileBytes holds a line for each of a million CPUs.
const maxFileBytes = 32 << 20

// lines returns the words of each line of the file that a variable names.
func (r *reader) lines(name string) (lines [][]string) {
	if !r.has(name) {
		return nil
	}
	text, err := textfile.ReadUpTo(r.text(name), maxFileBytes)
	if err != nil {
		r.passOver(name, "the file cannot be read: "+errors.Unwrap(err).Error())
		return nil
	}
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, words)
		}
	}
	if lines == nil && name != "PBS_GPUFILE" { // which is empty for a job with no card
		r.passOver(name, "the file is empty")
	}
	return lines
}

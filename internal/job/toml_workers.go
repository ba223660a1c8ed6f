package job

import (
	"cmp"
	"slices"

	"allot/internal/plural"
)

// Default numbers of retries.
const (
	defaultPoolRetries  = 3
	defaultQueueRetries = 2
)

func (r *reader) readWorkers(tables layers, queue bool) *Workers {
	w := &Workers{CPU: 1, Min: 1}
	if tables.get("command").Exists() {
		w.Retries = defaultQueueRetries
		if !queue {
			w.Retries = defaultPoolRetries
			w.Streams = Streams{Stdout: "worker-${worker}.out", Stderr: "worker-${worker}.err"}
		}
	}
	for _, t := range tables {
		assign(&w.Units, t.Get("units"), r.count(1, MaxUnits))
		assign(&w.Packed, t.Get("packed"), r.flag)
		assign(&w.CPU, t.Get("cpu"), r.number)
		assign(&w.Memory, t.Get("memory"), r.size)
		assign(&w.Min, t.Get("min"), r.count(0, MaxWorkers))
		assign(&w.Max, t.Get("max"), r.count(1, MaxWorkers))
		assign(&w.Even, t.Get("even"), r.flag)
		assign(&w.Command, t.Get("command"), r.command(workerScope))
		w.Env = r.variables(w.Env, t.Get("env"), workerScope)
		r.readStreams(&w.Streams, t, workerScope)
		assign(&w.Retries, t.Get("retries"), r.count(0, maxRetries))
		assign(&w.Persistent, t.Get("persistent"), r.flag)
		assign(&w.Inputs, t.Get("inputs"), r.inputs)
		assign(&w.MaxFailed, t.Get("max_failed"), r.count(0, MaxInputs))
	}
	if w.Inputs != "" {
		w.InputsLine = tables.get("inputs").Line
	}
	checkQueueKeys(w, tables, queue)
	checkPool(w, tables, queue)
	if w.Persistent {
		checkPersistent(w, tables, queue)
	}
	settleBounds(w, tables)
	return w
}

func checkPool(w *Workers, tables layers, queue bool) {
	switch {
	case len(w.Command) == 0:
		tables.refuse("is for workers that Allot starts; add a command to [step.workers], or remove it",
			"env", "stdin", "stdout", "stderr", "retries")
	case queue && w.Units == 0 && w.Inputs == "":
		tables[0].Fail("a step with no command of its own is a queue, which needs units; add a line such as units = 100, or inputs for a run on each file")
	case queue && w.Packed:
		tables.get("packed").Fail("a queue runs one unit at a time in each process, so it cannot be packed; remove packed")
	case w.Min == 0:
		tables.get("min").Fail("min is 0, but without workers nothing would run their command; give 1 or more")
	}
}

// checkPersistent refuses what cannot work in a program that is started once for many units.
func checkPersistent(w *Workers, tables layers, queue bool) {
	const noUnit = "a persistent worker is started before it has a unit, so ${%s} cannot be used in its %s; " +
		"let it read each unit's %s from standard input"
	if len(w.Command) == 0 {
		tables.get("persistent").Fail("persistent is for a queue; add the command for each unit to [step.workers], and give the step none of its own")
	} else if !queue {
		tables.get("persistent").Fail("persistent is for a queue, and this step has a command of its own; remove persistent, or the step's command")
	}
	tables.refuse("cannot be given to a persistent worker, which reads its units from there; pass the file as an argument", "stdin")
	for _, use := range []struct{ macro, gives string }{{"unit", "number"}, {"input", "file"}, {"input_name", "file"}} {
		if slices.ContainsFunc(w.Command, func(word Text) bool { return word.Uses(use.macro) }) {
			tables.get("command").Fail(noUnit, use.macro, "command", use.gives)
		}
		for _, t := range slices.Backward(tables) {
			for _, v := range t.Get("env").Entries() {
				if slices.ContainsFunc(w.Env, func(e Variable) bool { return e.Name == v.Key && e.Value.Uses(use.macro) }) {
					v.Fail(noUnit, use.macro, "env", use.gives)
				}
			}
		}
	}
}

// settleBounds fills in Max, and makes sure that some count meets all the bounds.
func settleBounds(w *Workers, tables layers) {
	if w.CPU == 0 && !w.Packed && w.Max == 0 && w.Units == 0 {
		tables.get("cpu").Fail("workers with cpu = 0 have no bound; give what one uses on average, or add max")
	}
	switch {
	case w.Max > 0 && w.Min > w.Max:
		tables.get("min").Fail("min (%d) is above max (%d); lower min or raise max", w.Min, w.Max)
	case w.Units > 0 && w.Min > w.Units:
		tables.get("min").Fail("min (%d) is above units (%d), which is the default for max; lower min or raise units", w.Min, w.Units)
	case w.Even && w.Units == 0:
		tables.get("even").Fail("even asks for a count that divides units, and there are none; add units, or remove even")
	}
	w.Max = min(cmp.Or(w.Max, MaxWorkers), cmp.Or(w.Units, MaxWorkers))
	if w.Fewest() > w.Max {
		tables.get("even").Fail("no count from %d to %d divides %s; change min or max, or remove even", w.Min, w.Max, plural.Of(w.Units, "unit"))
	}
}

// Fewest returns the smallest count that Min and Even allow. It is above Max if there is none.
func (w *Workers) Fewest() int {
	n := w.Min
	for w.Even && n > 0 && n <= w.Max && w.Units%n != 0 {
		n++
	}
	return n
}

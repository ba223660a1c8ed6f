package slot

import (
	"reflect"
	"strings"
	"testing"

	"allot/internal/boinc"
	"allot/internal/job"
	"allot/internal/report"
	"allot/internal/state"
	"allot/internal/terms"
)

func TestRestore(t *testing.T) {
	const (
		interrupted = `{"version":1,"job":"this","starts":1,"prepared":true,"shares":[1,1]}`
		ofOtherJob  = `{"version":1,"job":"other","starts":1,"prepared":true,"shares":[1,1]}`
	)
	for _, c := range []struct {
		name         string
		restarts     terms.Restarts
		xml          bool
		state, stock string

		finished, starts int
		setAside         bool
		refusal          string
	}{
		{name: "a first run", restarts: byHand, starts: 1},
		{name: "an interrupted run", restarts: byHand, state: interrupted, finished: 2, starts: 2},
		{name: "a task that keeps no state", restarts: oneProgram, state: interrupted, starts: 1},
		{name: "--fresh", restarts: terms.Restarts{KeepsState: true, Fresh: true}, state: interrupted, starts: 1, setAside: true},
		{name: "after a finished run", restarts: byHand, state: `{"version":1,"job":"this","closed":true,"shares":[1]}`, starts: 1, setAside: true},
		{name: "after a failure with no work", restarts: byHand, state: `{"version":1,"job":"other","closed":true}`, starts: 1},
		{name: "a changed job", restarts: byHand, state: ofOtherJob, refusal: "start again with --fresh"},
		{name: "a changed job under the client", restarts: underClient, state: ofOtherJob, stock: "1 5 6", starts: 1, setAside: true},
		{name: "a damaged state", restarts: byHand, state: "{", refusal: "--fresh starts again"},
		{name: "a damaged state under the client", restarts: underClient, state: "{", stock: "1 5 6", finished: 2, starts: 1},
		{name: "a newer state", restarts: underClient, state: `{"version":2}`, refusal: "a newer Allot"},
		{name: "too many shares", restarts: byHand, state: `{"version":1,"job":"this","shares":[1,1,1,1]}`, finished: 3, starts: 1},
		{name: "the stock wrapper began it", restarts: underClient, stock: "2 5 6", finished: 3, starts: 1},
		{name: "the stock wrapper ran another job", restarts: underClient, stock: "3 5 6", refusal: "counts 3 finished tasks"},
		{name: "its file counts only for a wrapper", restarts: byHand, stock: "2 5 6", starts: 1},
		{name: "its file was deleted", restarts: asWrapper, xml: true, state: interrupted, starts: 1},
		{name: "its file was lost under the client", restarts: underClient, xml: true, state: interrupted, finished: 2, starts: 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for path, text := range map[string]string{state.File: c.state, boinc.WrapperCheckpointFile: c.stock, "model": "x", "out.zip": "x"} {
				if text != "" {
					write(t, path, text)
				}
			}
			s := newTestSlot(t, c.restarts)
			if s.job.Zip = (&job.Zip{Archive: "out.zip"}); c.xml {
				s.job.Format = job.XML
			}
			saved, end := s.Restore(func() []string { return []string{"model"} })
			switch {
			case c.refusal != "":
				if !end.Is(report.BadInput) || !strings.Contains(end.Err.Error(), c.refusal) {
					t.Errorf("got the ending %+v", end)
				}
			case end != nil || len(saved.Shares) != c.finished || saved.Starts != c.starts || saved.Job != "this" || saved.Closed:
				t.Errorf("got %+v, and the ending %+v", saved, end)
			}
			for _, path := range []string{"model", "out.zip"} {
				if exists(path) == c.setAside || exists(path+".old") != c.setAside {
					t.Errorf("%s is set aside: %v", path, !c.setAside)
				}
			}
			if c.setAside && (exists(state.File) || exists(boinc.WrapperCheckpointFile)) {
				t.Error("a kill now would bring the earlier run back")
			}
		})
	}
}

func TestTimesNeverFallBelowTheClients(t *testing.T) {
	for _, c := range []struct{ ours, want float64 }{{4, 10}, {10.004, 10}, {12, 12}} {
		begun(t, underClient).save(state.State{CPU: c.ours, CheckpointCPU: c.ours, Wall: c.ours})
		restarts := underClient
		restarts.CPUTime, restarts.Elapsed = 10, 11
		if got := newTestSlot(t, restarts).mustRestore(); got.CheckpointCPU != c.want || got.CPU != max(c.ours, 10) || got.Wall != max(c.ours, 11) {
			t.Errorf("with %g s saved: got %+v", c.ours, got)
		}
	}
}

func TestStateKeepsTheSlotsFieldsAndNoOthers(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, state.State{Job: "this", Starts: 4, Prepared: true, Unpacked: 1, CPU: 1}.Save())
	s, got := newTestSlot(t, byHand), state.State{Unpacked: 2, CPU: 2}
	s.mustRestore()
	if s.SaveTo(&got); !reflect.DeepEqual(got, state.State{Job: "this", Starts: 5, Prepared: true, Unpacked: 2, CPU: 2}) {
		t.Errorf("got %+v", got)
	}
}

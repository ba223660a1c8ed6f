package events

import "time"

const (
	// How often the outer process's state is read.
	watchEvery = 200 * time.Millisecond
	// The outer process passes a SIGTSTP on and then stops itself, which may take this long.
	stopTakes = time.Second
)

// jobControl says whether a shell or a batch system has paused the task. They signal the outer process
// or its process group, which holds none of the task. A SIGSTOP cannot be caught and passed on, so the
// outer process's state decides: the task is paused for as long as that is stopped.
//
// The state also puts SIGTSTP and SIGCONT in order. Go delivers waiting signals by their numbers, so a
// SIGTSTP can overtake the SIGCONT that followed it.
type jobControl struct {
	outerIsStopped func() bool
	paused         bool
	due            time.Time // when to read its state again
}

func (j *jobControl) notePause()  { j.paused, j.due = true, time.Now().Add(stopTakes) }
func (j *jobControl) noteResume() { j.paused, j.due = false, time.Time{} }

func (j *jobControl) watch() {
	if now := time.Now(); now.After(j.due) {
		j.paused, j.due = j.outerIsStopped(), now.Add(watchEvery)
	}
}

package proc

// Crowded is always false, since a walk here does not visit threads.
func (t *Tree) Crowded() bool { return false }

// WakePromptly does nothing, since Allot's priority is above its programs'.
func WakePromptly() {}

// LeaveOneCPU does nothing, for the same reason.
func (t *Tree) LeaveOneCPU() {}

package steps

// With line_buffered, Allot writes the program's stdout file. The program then never learns of a write
// that fails, and its end does not show that the file is whole.

// checkOutputFile kills a step that has lost output, before it can save a checkpoint that lies beyond the loss.
func (a *activity) checkOutputFile() {
	if a.step == nil || !a.step.LineBuffered || a.lostOutput != nil {
		return
	}
	r := a.runner
	if a.lostOutput = r.launcher.Relays().TakeFileFailure(); a.lostOutput == nil {
		return
	}
	if r.interrupted { // the task has another ending already
		r.log.Warn().Msg(a.lostOutput.Error())
	}
	a.run.Kill(r.clock())
}

// awaitsOutputFile reports whether a step that is over still has output on its way to its file.
func (a *activity) awaitsOutputFile() bool {
	if a.step == nil || !a.step.LineBuffered {
		return false
	}
	defer a.checkOutputFile()
	return a.runner.launcher.Relays().WritingFiles()
}

package steps

import (
	"os"

	"allot/internal/plural"
	"allot/internal/proc"
)

// Close kills whatever is left and removes the confinement. It returns the processes that would not die.
func (r *Runner) Close() (survivors []proc.Info) {
	if r.group.Backend() == "" {
		return nil
	}
	r.kill(proc.Everyone, ", which outlived the task")
	if count := r.group.Kill(); count > 0 {
		r.log.Warn().Msgf("%s will not die: stuck in the kernel, or owned by another user", plural.Of(count, "process"))
		survivors = r.group.Processes()
	}
	if err := r.group.Close(); err != nil {
		r.log.Warn().Msg(err.Error())
	}
	r.launcher.Relays().EndAll()
	_ = os.Remove(r.setting.OwnProgressFile())
	return survivors
}

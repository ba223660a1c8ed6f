// Package isolation owns a task's sandbox and the roots of its images, from the check of the host to the
// tidying of the slot. Package sandbox enforces what this one decides.
package isolation

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/rs/zerolog"

	"allot/internal/background"
	"allot/internal/boinc"
	"allot/internal/ending"
	"allot/internal/job"
	"allot/internal/launch"
	"allot/internal/report"
	"allot/internal/sandbox"
	"allot/internal/seal"
	"allot/internal/state"
	"allot/internal/terms"
)

// Isolation does nothing for a task with neither a sandbox nor an image. One goroutine must make all calls.
type Isolation struct {
	job *job.Job
	log zerolog.Logger

	restricts bool
	box       *sandbox.Box // nil if the task needs none
	seal      *seal.Seal   // nil unless the task has been sandboxed under a client
	report    *report.Sandbox
	opened    bool // programs may have run in the box
	inSlot    bool

	delivery, tidying chore
}

// New starts to make the namespaces, so that they are ready when the task is. It touches no file. wake is
// called, from another goroutine, when work in the background has ended.
func New(j *job.Job, t *terms.Terms, log zerolog.Logger, wake func()) *Isolation {
	idle := chore{worker: background.NewWorker[error](wake)}
	i := &Isolation{
		job: j, log: log, restricts: j.Sandbox != nil || t.Sandbox, inSlot: seal.Applies(t) && runtime.GOOS == "linux",
		delivery: idle, tidying: idle,
	}
	if i.restricts || j.HasImages() {
		i.box = sandbox.New(i.hasNetwork())
	}
	return i
}

// Box returns what programs must be started in, or nil if there is nothing.
func (i *Isolation) Box() *sandbox.Box {
	if !i.opened || runtime.GOOS != "linux" {
		return nil
	}
	return i.box
}

// Seal returns nil unless the task's outputs are kept in its slot.
func (i *Isolation) Seal() *seal.Seal { return i.seal }

// Report returns nil unless the task has a sandbox and Allot has checked what the host can enforce.
func (i *Isolation) Report() *report.Sandbox { return i.report }

// CheckSeal returns an ending if a step has swapped the job for another. Call it as soon as the task has locked its
// folder.
func (i *Isolation) CheckSeal(t *terms.Terms) *ending.Ending {
	if !i.inSlot {
		return nil
	}
	var err error
	if i.seal, err = seal.Load(i.job, t); err != nil {
		return ending.BadInput(err, boinc.ExitBadJobFile)
	}
	if i.seal != nil && i.restricts { // the last run may have been killed before it could tidy, and left a forged state
		restoreOwnNames()
		sandbox.RestrictOwnFiles(sandbox.Policy{Write: []string{t.Folders.Slot}})
	}
	return nil
}

func (i *Isolation) hasNetwork() bool {
	return !i.restricts || i.job.Sandbox != nil && i.job.Sandbox.Network
}

// Unfit says why this host cannot run the task as its job demands. The volunteer may be able to change that.
type Unfit struct {
	Notice string // short, for the volunteer
	cause  error
}

func (u *Unfit) Error() string { return u.cause.Error() }

// Begin decides what programs may use. Call it once the task has been admitted.
func (i *Isolation) Begin(s launch.Setting, saved state.State) error {
	if i.box == nil || runtime.GOOS != "linux" {
		return nil
	}
	if i.inSlot && i.restricts && i.seal == nil {
		sealed, err := seal.Make(i.job, s.Terms, s.Names(0))
		if err != nil {
			return err
		}
		i.seal = sealed
	}
	if saved.Unpacked == 0 && !saved.Prepared { // an earlier task in this folder may have been cut short
		removeOwnFolders(s.Scratch)
	}
	policy := i.policy(s)
	i.box.Order(policy)
	if !i.restricts {
		return nil
	}
	sandbox.RestrictOwnFiles(policy)
	_ = os.Mkdir(s.Home(), 0o700) // it may be there already
	if !i.inSlot {
		return nil
	}
	return i.seal.Divert(saved.Sent.Uploads)
}

// Open must come before any program or helper starts. It waits for the namespaces, which take some
// milliseconds to build. The error may be an *Unfit.
func (i *Isolation) Open() error {
	if i.box == nil || i.opened {
		return nil
	}
	if err := i.box.Open(); err != nil {
		return err
	}
	if i.restricts {
		i.report = new(i.box.Support().Report())
	}
	if err := i.checkHost(); err != nil {
		return err
	}
	i.opened = true
	if i.restricts {
		i.logSupport()
	}
	return nil
}

func (i *Isolation) checkHost() error {
	support := i.box.Support()
	isRequired := i.job.Sandbox != nil && i.job.Sandbox.Required
	switch gap := support.Shortfall(); {
	case errors.Is(support.NoNamespaces, sandbox.ErrNotLinux) && (isRequired || i.job.HasImages()):
		return fmt.Errorf("cannot run the job: %w; release it for Linux alone, or move `image` to [step.linux] and leave out `required`", sandbox.ErrNotLinux)
	case i.job.HasImages() && support.NoNamespaces != nil:
		return &Unfit{
			Notice: "This task runs in a container image, which this computer forbids. To run it, " + sandbox.NamespaceRemedy + ".",
			cause: fmt.Errorf("cannot run an image, which needs user namespaces and Linux 5.12: %w; %s",
				support.NoNamespaces, sandbox.NamespaceRemedy),
		}
	case isRequired && gap != nil:
		return &Unfit{
			Notice: "This task needs a sandbox, which this computer cannot enforce. To run it, " + gap.Remedy + ".",
			cause:  fmt.Errorf("the job requires the sandbox, but %s; %s", gap.What, gap.Remedy),
		}
	case i.job.HasImages():
		if err := i.box.TryOverlay(); err != nil {
			return &Unfit{
				Notice: "This task runs in a container image, which this computer cannot mount. To run it, " + sandbox.OverlayRemedy + ".",
				cause:  fmt.Errorf("cannot run an image: %w; %s", err, sandbox.OverlayRemedy),
			}
		}
	}
	return nil
}

func (i *Isolation) logSupport() {
	support := i.box.Support()
	i.log.Info().Msg("sandbox: " + support.Summary())
	for _, gap := range support.Gaps() {
		i.log.Warn().Msgf("sandbox: %s; %s", gap.What, gap.Remedy)
	}
}

// Deliver hands the outputs to the client once all steps have ended. Call it until it is done.
func (i *Isolation) Deliver(uploaded []string) (done bool, err error) {
	if sealed := i.seal; sealed != nil {
		return i.delivery.do(func() error { return sealed.Deliver(uploaded) })
	}
	return true, nil
}

// Tidy leaves the slot safe for the client to handle. Call it at the end of a run, when no program is left, until it
// is done.
func (i *Isolation) Tidy(end *ending.Ending) (done bool) {
	if _, _ = i.delivery.worker.Take(); i.delivery.worker.Busy() { // a quit has come during it
		return false
	}
	if i.box != nil {
		i.box.Close()
	}
	if i.Box() == nil {
		return true
	}
	policy, inSlot, sealed := i.box.Policy(), i.inSlot, i.seal
	done, _ = i.tidying.do(func() error {
		if end.Is(report.Done) { // after a failure the scientist may want to look, or to go on
			removeOwnFolders(policy.Scratch)
		}
		var onLink func(string)
		if sealed != nil && policy.Restricts && (end.Final() || end.Is(report.Aborted)) {
			onLink = leakRemover(policy, sealed.Project(), sealed.Delivered())
		}
		if inSlot {
			unlockFolders(policy.Slot, onLink)
		}
		if sealed != nil {
			restoreOwnNames()
		}
		return nil
	})
	return done
}

// chore is work that a run does once, in the background.
type chore struct {
	worker background.Worker[error]
	done   bool
}

// do starts the work at its first call, and reports whether that has ended.
func (c *chore) do(work func() error) (done bool, err error) {
	if !c.done && !c.worker.Busy() {
		c.worker.Start(work)
	}
	err, ended := c.worker.Take()
	c.done = c.done || ended
	return c.done, err
}

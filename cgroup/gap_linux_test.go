package cgroup

import (
	"testing"
	"testing/synctest"
	"time"

	"allot/internal/proc"
	"allot/internal/testkit"
)

// busyApp is a back end whose app takes one CPU whenever it is not frozen.
type busyApp struct {
	signals
	used   time.Duration
	frozen bool
}

func (a *busyApp) freeze() error { a.frozen = true; return nil }
func (a *busyApp) thaw() error   { a.frozen = false; return nil }
func (a *busyApp) read() reading { return reading{cpu: a.used} }

func (a *busyApp) pass(span time.Duration) {
	if time.Sleep(span); !a.frozen {
		a.used += span
	}
}

// Paying such a minute back would stop the task for five, and making up for it would be a burst.
func TestAMinuteInWhichAllotWasStoppedIsNeitherPaidBackNorMadeUpFor(t *testing.T) {
	const grant = 0.2
	for name, appWasFrozen := range map[string]bool{"the app ran on": false, "the app was held": true} {
		t.Run(name, func(t *testing.T) {
			tree, err := proc.NewTree("gap")
			testkit.Check(t, err)
			synctest.Test(t, func(t *testing.T) {
				app := &busyApp{}
				g := &Group{tree: tree, backend: app, active: true, clockAt: time.Now()}
				testkit.Check(t, g.SetLimits(Limits{CPUs: grant}))
				run := func(span time.Duration, until func() bool) {
					for end := time.Now().Add(span); time.Now().Before(end) || !until(); {
						app.pass(max(min(g.Tick(), 75*time.Millisecond), time.Millisecond))
					}
				}
				run(20*time.Second, func() bool { return app.frozen == appWasFrozen })
				app.pass(time.Minute)
				before, running := app.used, g.Usage().Running
				run(4*time.Second, func() bool { return true })
				if ratio := (app.used - before).Seconds() / 4 / grant; ratio < 0.9 || ratio > 1.1 || running > 22*time.Second {
					t.Errorf("after the stop it used %.2f of its grant; its run time was %v", ratio, running)
				}
			})
		})
	}
}

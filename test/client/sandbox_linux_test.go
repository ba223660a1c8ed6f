package client

import (
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
	"allot/internal/testkit/realclient/boundary"
)

func TestAProjectsSandboxKeepsAStepInItsSlot(t *testing.T) {
	testkit.Heavy(t, "it runs three tasks under the client")
	t.Parallel()
	trial := boundary.Begin(t, realclient.Start(t, realclient.Setup{App: boundary.App(t)}))
	trial.ExpectHeld("sandboxed", boundary.Sandboxed)
	trial.ExpectOpen("plain", boundary.Plain) // last, since it changes the cache
}

func TestAVolunteersSandboxKeepsAStockJobInItsSlot(t *testing.T) {
	testkit.Heavy(t, "it runs three tasks under the client")
	t.Parallel()
	c := realclient.Start(t, realclient.Setup{App: boundary.App(t)})
	trial := boundary.Begin(t, c)
	trial.ExpectOpen("before", boundary.Stock)
	c.SetAppConfig(boundary.VolunteersConfig)
	trial.ExpectHeld("after", boundary.Stock)
}

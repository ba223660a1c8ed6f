// Package client tests Allot under Debian's BOINC client.
package client

import (
	"flag"
	"math"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for the client, so more can run at once than there are CPUs.
	if err := flag.Set("test.parallel", "14"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// near allows for the seven digits in which the client passes numbers on.
func near(got, want float64) bool { return math.Abs(got-want) <= 1e-5*want }

// Allot is a BOINC task wrapper that sizes a task to its grant, holds it there, and reports on it.
//
// Allot sets its own number of threads, so Go need not read the cgroup's quota at each start and every second after.
//
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
package main

import (
	"os"

	"allot/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }

package frontend

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"allot/internal/batch"
	"allot/internal/boinc"
	"allot/internal/ending"
	"allot/internal/host"
	"allot/internal/job"
	"allot/internal/plural"
)

// Order is what was asked for: the job, and everything that the task's terms are made from.
type Order struct {
	Job *job.Job // empty if it cannot be read
	// Problem is the ending of a task whose job or host cannot be read.
	Problem *ending.Ending

	options  Options
	folder   string
	host     host.Host
	batch    batch.Grant
	init     boinc.InitData // empty outside a slot
	file     volunteerFile
	inSlot   bool // a client has set up the folder, or a dry run assumes so
	notes    []string
	runsNow  bool // false for a dry run
	attached bool // to a client's shared memory
}

// Read reads the job, the host, and what a client or a batch system has granted. It writes nothing.
func Read(options Options) *Order {
	o := &Order{options: options, init: boinc.ParseInitData("")}
	o.folder, _ = os.Getwd()
	if physical, err := filepath.EvalSymlinks(o.folder); err == nil { // a ".." in a soft link starts from there
		o.folder = physical
	}
	if options.Assumed != nil {
		o.init, o.inSlot = *options.Assumed, true
	} else if o.inSlot = options.KeepsState() && options.HostFile == "" && boinc.InSlot(); o.inSlot {
		o.readInitData()
	}
	if o.file = readVolunteerFile(o.init.BoincDir); o.file.Ignored != nil {
		o.notes = append(o.notes, o.file.Ignored.Error())
	}
	var err error
	if o.Job, err = LoadJob(options); err != nil {
		o.Job = job.New("", job.TOML)
	} else {
		err = o.readHost()
	}
	switch {
	case err == nil:
	case errors.Is(err, errNoJob) || errors.Is(err, fs.ErrNotExist):
		o.Problem = ending.BadInput(err, boinc.ExitNoJobFile)
	case errors.Is(err, job.ErrUnresolvable):
		o.Problem = ending.BadInput(err, boinc.ExitWrapperFailed)
	default:
		o.Problem = ending.BadInput(err, boinc.ExitBadJobFile)
	}
	return o
}

// readInitData tries for half a second, since the client deletes the file and writes it anew when
// preferences change.
func (o *Order) readInitData() {
	var err error
	for range 10 {
		if o.init, err = boinc.ReadInitData(); err == nil {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	o.notes = append(o.notes, err.Error()+"; using what it holds whole")
}

func (o *Order) readHost() (err error) {
	if o.options.HostFile != "" {
		o.host, err = host.Load(o.options.HostFile)
		return err
	}
	if o.host, err = host.Detect(); o.inSlot {
		return err
	}
	o.batch = batch.Detect()
	o.notes = append(o.notes, o.batch.Warnings...)
	if o.batch.CPUs > o.host.CPUs && o.options.CPUs == 0 {
		o.notes = append(o.notes, fmt.Sprintf("%s grants %s, but %s leaves %g; check the job's CPU binding",
			o.batch.CPUsSource, plural.Of(o.batch.CPUs, "CPU"), o.host.CPUsSource, o.host.CPUs))
	}
	return err
}

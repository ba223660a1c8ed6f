package sandbox

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"time"

	"allot/internal/proc"
	"allot/internal/report"
)

// Run is cmd.Run in a sandbox of its own, for a helper that must itself stay outside. The sandbox must hold as well as
// the task's, which promised describes. The command has no input, and its errors go to its Stdout.
func Run(cmd *exec.Cmd, policy Policy, promised report.Sandbox) error {
	box := New(policy.Network)
	defer proc.AwaitStoppedHelpers()
	defer box.Close()
	box.Order(policy)
	if err := box.Open(); err != nil {
		return err
	} else if box.support.Report() != promised {
		return errors.New("its sandbox is not as the task's: " + box.support.Summary())
	}
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	process, err := box.start(cmd, input)
	if input.Close(); err != nil {
		return err
	}
	copied := make(chan struct{})
	go func() {
		_, _ = io.Copy(cmd.Stdout, output)
		close(copied)
	}()
	cmd.ProcessState, err = process.Wait()
	_ = output.SetReadDeadline(time.Now().Add(cmd.WaitDelay))
	if <-copied; err == nil && !cmd.ProcessState.Success() {
		err = &exec.ExitError{ProcessState: cmd.ProcessState}
	}
	return err
}

func (b *Box) start(cmd *exec.Cmd, output *os.File) (*os.Process, error) {
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer nothing.Close()
	cmd.Env = append(cmd.Environ(), "TMPDIR="+b.temp)
	spec := proc.Spec{Path: cmd.Path, Args: cmd.Args, Env: cmd.Environ(), Dir: cmd.Dir, Stdin: nothing, Stdout: output, Stderr: output}
	if err := b.Enclose(&spec, Image{}, nil); err != nil {
		return nil, err
	}
	return proc.StartEnclosed(spec)
}

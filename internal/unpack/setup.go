package unpack

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"allot/internal/diagnose"
	"allot/internal/fspath"
	"allot/internal/proc"
	"allot/internal/report"
	"allot/internal/sandbox"
)

// DirMacro, anywhere in a word of Request.Setup, stands for the folder's final path.
const DirMacro = "${dir}"

// leftoversDelay is how long a set-up command's children may keep its output open once it has ended.
const leftoversDelay = time.Second

// ProgramDirs lists where an unpacked folder keeps its programs, in the order
// that they go on PATH. It covers conda and virtual environments.
func ProgramDirs(dir string) []string {
	subdirs := programSubdirs()
	for i, subdir := range subdirs {
		subdirs[i] = filepath.Join(dir, subdir)
	}
	return subdirs
}

// Sandbox is the task's sandbox, and how far it holds on this host.
type Sandbox struct {
	Policy sandbox.Policy
	Holds  report.Sandbox
}

// run runs a set-up command, which may also write to its own folder. A nil sandbox restricts nothing.
func (s *Sandbox) run(cmd *exec.Cmd) error {
	if s == nil {
		return cmd.Run()
	}
	policy := s.Policy
	if !fspath.Within(policy.Slot, cmd.Dir) { // there it is open already, and may be a link to anywhere
		policy.Write = append(slices.Clone(policy.Write), cmd.Dir)
	}
	return sandbox.Run(cmd, policy, s.Holds)
}

func runSetup(words []string, dir string, box *Sandbox) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	args := make([]string, len(words))
	for i, word := range words {
		args[i] = strings.ReplaceAll(word, DirMacro, dir)
	}
	cmd := exec.Command(findProgram(args[0], dir), args[1:]...)
	if errors.Is(cmd.Err, exec.ErrNotFound) {
		return fmt.Errorf("its setup command %q is neither in the archive's bin folder nor on PATH; correct `setup`", args[0])
	}
	cmd.Dir = dir
	path := append(ProgramDirs(dir), filepath.SplitList(os.Getenv("PATH"))...)
	cmd.Env = append(cmd.Environ(), "PATH="+strings.Join(path, string(os.PathListSeparator)))
	output := &setupOutput{}
	cmd.Stdout, cmd.Stderr = output, output
	cmd.WaitDelay = leftoversDelay
	if err := fitCommand(cmd); err != nil {
		return fmt.Errorf("its setup command %q cannot start: %w", args[0], err)
	}

	// In a standalone run the folder may be the user's own, with read-only
	// folders that are none of our business.
	lockedBefore := map[string]bool{}
	_ = eachLockedFolder(dir, func(path string, _ fs.FileMode) error {
		lockedBefore[path] = true
		return nil
	})
	runErr := explainSetup(cmd, box.run(cmd))
	if errors.Is(runErr, exec.ErrWaitDelay) {
		runErr = nil
	} else if runErr != nil && (output.mentionsFullDisk || !hasRoom(dir)) {
		// This is the last chance to see it: the failed folder is deleted next, which makes room.
		runErr = fmt.Errorf("%w: %w", runErr, errDiskFull)
	}
	err = eachLockedFolder(dir, func(path string, mode fs.FileMode) error {
		if lockedBefore[path] {
			return nil
		}
		return os.Chmod(path, mode|ownerAll)
	})
	if runErr != nil && filepath.Base(args[0]) == "conda-unpack" && findProgram("python", dir) == "python" {
		runErr = fmt.Errorf("%w; the environment has no Python, so add the package python to it, and pack it again", runErr)
	}
	if runErr != nil && box != nil {
		runErr = fmt.Errorf("%w; %s", runErr, sandbox.DenialHint(nil))
	}
	if runErr != nil {
		return fmt.Errorf("its setup command %q failed: %w", args[0], runErr)
	}
	return err
}

// explainSetup names the real cause of a failure, if the program's file shows it.
func explainSetup(cmd *exec.Cmd, err error) error {
	spec := proc.Spec{Path: cmd.Path, Args: cmd.Args, Dir: cmd.Dir, Env: cmd.Env}
	if !filepath.IsAbs(spec.Path) {
		spec.Path = filepath.Join(spec.Dir, spec.Path)
	}
	if cmd.ProcessState == nil {
		if cause := diagnose.Refusal(spec, err); cause != "" {
			return errors.New(cause)
		}
	} else if code := cmd.ProcessState.ExitCode(); code > 0 {
		if cause := diagnose.Script(spec, code); cause != "" {
			return fmt.Errorf("%w: %s", err, cause)
		}
	}
	return err
}

// findProgram prefers the folder's own programs for a bare name.
func findProgram(name, dir string) string {
	if filepath.Base(name) == name {
		for _, programs := range ProgramDirs(dir) {
			if path, err := exec.LookPath(filepath.Join(programs, name)); err == nil {
				return path
			}
		}
	}
	return name
}

// eachLockedFolder visits a folder before it is read, so visit can open it up.
func eachLockedFolder(dir string, visit func(path string, mode fs.FileMode) error) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil
		}
		if info, err := entry.Info(); err == nil && info.Mode()&ownerAll != ownerAll {
			return visit(path, info.Mode())
		}
		return nil
	})
}

package launch

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/boinc"
	"allot/internal/cache"
	"allot/internal/image"
	"allot/internal/job"
	"allot/internal/sandbox"
)

// defaultImagePath is the PATH in an image that sets none, as under Docker.
const defaultImagePath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// container is the image that a step runs in.
type container struct {
	sandbox.Image
	name   string
	config image.Config
	box    *sandbox.Box
	slot   string
}

// containerOf mounts a step's image. It returns nil for a step that has none.
func (s Setting) containerOf(step *job.Step) (c *container, err error) {
	archive, hasImage := s.Job.UnpackOfImage(step.Image)
	if !hasImage {
		return nil, nil
	}
	c = &container{name: step.Image, box: s.Box, slot: s.Terms.Folders.Slot}
	c.Dir, c.Name = s.Values(NoStep).Dir(archive.Into), archive.Into
	if entry, isCached := s.Unpacked[archive.Into]; isCached {
		c.Version = cache.KeyOf(entry)
	}
	if c.config, err = image.ReadConfig(c.Dir); err != nil {
		return nil, err
	}
	return c, s.Box.Mount(c.Image)
}

// environment has none of the host's variables, which describe another system, but those that number the cards.
func (c *container) environment(s Setting) environment {
	e := environment{"PATH": defaultImagePath, homeVariable: sandbox.ImageHome}
	for _, entry := range c.config.Env {
		name, value, _ := strings.Cut(entry, "=")
		e[name] = value
	}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); s.Card.DependsOn(name) {
			e[name] = value
		}
	}
	return e
}

// addDrivers puts the host's libraries before any that the image has by the same name, which would not fit the host's driver.
func (c *container) addDrivers(e environment) {
	if !c.box.Policy().GPU {
		return
	}
	if _, err := c.stat(sandbox.DriverDir); err == nil {
		e.prepend("LD_LIBRARY_PATH", sandbox.DriverDir)
	}
}

func (c *container) stat(path string) (os.FileInfo, error) {
	if !filepath.IsAbs(path) {
		path = c.slot + "/" + path
	}
	return c.box.Stat(c.Image, path)
}

func (c *container) hasFile(path string) bool {
	info, err := c.stat(path)
	return err == nil && info.Mode().IsRegular()
}

// entryPoint returns the image's own command.
func (c *container) entryPoint(hasArguments bool) (command []job.Text, err error) {
	words := c.config.Command(hasArguments)
	if len(words) == 0 {
		return nil, fmt.Errorf("%w: %s has no entry point; give the step a command", ErrNoProgram, c.name)
	}
	for i, word := range words {
		// The image expects to start in its own working folder, and starts in the slot. So its program or script gets
		// its whole path. Other words may be a subcommand or an output, and stay as they are.
		isProgram, isScript := i == 0 && strings.Contains(word, "/"), i == 1 && strings.ContainsAny(word, "./")
		if own := filepath.Join("/", c.config.WorkingDir, word); (isProgram || isScript) && !filepath.IsAbs(word) && c.hasFile(own) {
			word = own
		}
		command = append(command, job.Literal(word))
	}
	return command, nil
}

// StopSignal returns the signal that the step names, or else its image. It is empty for SIGTERM.
func (s *Step) StopSignal(step *job.Step) string {
	if s.container == nil {
		return step.StopSignal
	}
	return s.container.config.SignalToStop(step.StopSignal)
}

// findProgram is like the function of that name, inside the image. It also looks in dir, where the step starts.
func (c *container) findProgram(word job.Text, name, searchPath, dir string) (string, error) {
	candidates := []string{name}
	if !filepath.IsAbs(name) && !strings.HasPrefix(string(word), "${file:") {
		candidates = []string{boinc.Resolve(name), filepath.Join(dir, name)}
	}
	if filepath.Base(name) == name {
		for _, dir := range filepath.SplitList(searchPath) {
			candidates = append(candidates, filepath.Join(cmp.Or(dir, "."), name))
		}
	}
	if i := slices.IndexFunc(candidates, c.hasFile); i >= 0 {
		return candidates[i], nil
	}
	return "", fmt.Errorf("%w %s: it is neither a file of the task nor in the image %s", ErrNoProgram, name, c.name)
}

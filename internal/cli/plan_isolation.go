package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"strings"

	"allot/internal/boinc"
	"allot/internal/image"
	"allot/internal/job"
	"allot/internal/shipment"
)

// sandboxView is what the job and the user ask of the sandbox. What a host can enforce is for 'allot doctor' to say.
type sandboxView struct {
	ByJob    bool     `json:"by_job"`
	ByFlag   bool     `json:"by_flag"`
	Read     []string `json:"read"`
	Write    []string `json:"write"`
	Network  bool     `json:"network"`
	Required bool     `json:"required"`
}

func viewSandbox(j *job.Job, byFlag bool, values *job.Values) *sandboxView {
	if j.Sandbox == nil && !byFlag {
		return nil
	}
	var asked job.Sandbox
	if j.Sandbox != nil {
		asked = *j.Sandbox
	}
	return &sandboxView{
		ByJob: j.Sandbox != nil, ByFlag: byFlag, Network: asked.Network, Required: asked.Required,
		Read: job.ExpandAll(asked.Read, values), Write: job.ExpandAll(asked.Write, values),
	}
}

func (v *sandboxView) lines() []string {
	if v == nil {
		return nil
	}
	var sources []string
	if v.ByJob {
		sources = append(sources, "the job")
	}
	if v.ByFlag {
		sources = append(sources, "--sandbox")
	}
	lines := []string{"asked for by " + strings.Join(sources, " and ") + ": programs may use the task's own files, and read the system's"}
	if len(v.Read) > 0 {
		lines = append(lines, "they may also read: "+quoteCommand(v.Read))
	}
	if len(v.Write) > 0 {
		lines = append(lines, "they may also write: "+quoteCommand(v.Write))
	}
	if v.ByFlag && len(v.Read)+len(v.Write) > 0 {
		lines = append(lines, "--sandbox drops those that lie in the client's data directory or a home folder")
	}
	if v.Network {
		lines = append(lines, "they may use the network")
	} else {
		lines = append(lines, "they have no network")
	}
	if v.Required {
		lines = append(lines, "a host that cannot enforce this does not run the task")
	}
	return lines
}

// imageView is one of the job's images. Only its name is known until the file is there.
type imageView struct {
	Archive    string   `json:"archive"`
	Layers     int      `json:"layers,omitempty"`
	EntryPoint []string `json:"entry_point,omitempty"` // with its default arguments

	config image.Config
}

// viewImage returns no warning for an input that is not there, since a workunit brings it.
func viewImage(j *job.Job, u job.Unpack, values *job.Values) (view imageView, warning string) {
	view.Archive = u.Archive.Expand(values)
	im := shipment.ReadImage(j, shipment.File{Name: view.Archive, Source: boinc.Resolve(view.Archive)}, runtime.GOARCH)
	view.Layers, view.EntryPoint, view.config = im.Layers, im.Config.Command(false), im.Config
	switch {
	case errors.Is(im.Unreadable, fs.ErrNotExist) && j.HasInput(view.Archive):
	case im.Unreadable != nil:
		warning = fmt.Sprintf("%s:%d: cannot use the image %s: %v", j.File, u.Line, view.Archive, im.Unreadable)
	case im.NoEntryPoint != nil:
		warning = im.NoEntryPoint.Error()
	}
	return view, warning
}

// configOf returns an empty configuration if the image could not be read.
func configOf(images []imageView, name string) image.Config {
	for _, im := range images {
		if im.Archive == name {
			return im.config
		}
	}
	return image.Config{}
}

package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"allot/gpu"
	"allot/internal/boinc"
	"allot/internal/conda"
	"allot/internal/image"
	"allot/internal/job"
	"allot/internal/launch"
	"allot/plan"
	"allot/wrapper"
)

func init() { commands = append(commands, planCommand) }

// planView is what 'allot plan' shows. docs/commands.md describes its JSON.
type planView struct {
	Version int    `json:"version"`
	Job     string `json:"job"`
	plan.Plan
	GPUs    []gpu.Card   `json:"gpus"`
	Unpacks []unpackView `json:"unpacks"`
	Steps   []stepView   `json:"steps"`
	Zip     *zipView     `json:"zip_output,omitempty"`
	Images  []imageView  `json:"images,omitempty"`
	Sandbox *sandboxView `json:"sandbox,omitempty"`

	AppConfig   *configView `json:"app_config,omitempty"`
	AppVersions configViews `json:"app_versions,omitempty"`
}

type unpackView struct {
	Archive  string   `json:"archive"`
	Into     string   `json:"into"`
	Cache    bool     `json:"cache"`
	Setup    []string `json:"setup,omitempty"`
	Activate string   `json:"activate,omitempty"` // "path" or "conda"
}

type stepView struct {
	plan.Step
	Daemon         bool     `json:"daemon"`
	Units          int      `json:"units"`
	Command        []string `json:"command"`
	WorkerCommand  []string `json:"worker_command,omitempty"`
	Image          string   `json:"image,omitempty"`
	RunsEntryPoint bool     `json:"runs_entry_point,omitempty"`
	programView

	afterEntryPoint []string // the arguments for an entry point that is not known
}

type zipView struct {
	Archive  string   `json:"archive"`
	Patterns []string `json:"patterns"`
}

func planCommand(*app) *cobra.Command {
	var options wrapper.Options
	var check configCheck
	cmd := &cobra.Command{
		Use:     "plan [JOB] [-- ARGS...]",
		GroupID: forScientists,
		Short:   "Show what a job would start, and why, without running it",
		Long: "Show the plan for a job: the workers, threads and memory that each step would get, the reasons, and the\n" +
			"credit estimate. JOB is a job file; the default is job.toml, or else job.xml, in this folder.\n" +
			"Nothing is started or written, and the job's programs need not exist.\n" +
			"The exit status is 0 if the job fits, 1 if it does not, and 2 for bad input.",
		Example: "  allot plan job.toml --cpus 4 --memory 8GB\n  allot plan job.xml --host configs/hosts/laptop.toml --json",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := takeJobArgs(cmd, args, &options); err != nil {
				return err
			}
			if check.file != "" && options.Command == nil && options.JobFile == "" && wrapper.DefaultJobFile() == "" {
				return check.showAlone(cmd.OutOrStdout(), options)
			}
			config, err := check.apply(&options)
			if err != nil {
				return err
			}
			return showPlan(cmd.OutOrStdout(), options, config)
		},
	}
	// With all of run's flags, one changed word turns a command line into its dry run.
	addRunFlags(cmd.Flags(), &options)
	addHiddenStockFlags(cmd.Flags(), &options)
	for _, name := range []string{"confine", "no-cpu-limit", "limit-cpu-count", "fresh"} {
		cmd.Flags().Lookup(name).Hidden = true
	}
	cmd.Flags().StringVar(&options.HostFile, "host", "", "plan for another computer, which this `FILE` describes")
	check.add(cmd.Flags())
	return cmd
}

func showPlan(out io.Writer, options wrapper.Options, config configViews) error {
	setup, err := wrapper.Prepare(options)
	if err != nil {
		return err
	}
	view, err := viewPlan(setup, options)
	if err != nil {
		return err
	}
	heading := ""
	if config != nil {
		view.AppConfig, view.AppVersions = config[0], config
		view.Warnings, heading = append(config.warnings(), view.Warnings...), config.text()
	}
	if err := show(out, options.JSON, view, heading+view.table()); err != nil || view.Fits {
		return err
	}
	return exitStatus(1)
}

func viewPlan(setup *wrapper.Setup, options wrapper.Options) (planView, error) {
	j := setup.Job
	view := planView{Version: 1, Job: j.File, Plan: setup.Plan, Unpacks: []unpackView{}, Steps: []stepView{}}
	view.GPUs = append([]gpu.Card{}, setup.Host.GPUs...)
	view.Warnings = append([]string{}, slices.Concat(j.Warnings, setup.Plan.Warnings)...)
	view.Sandbox = viewSandbox(j, options.Sandbox, setup.Values(launch.NoStep))
	for _, u := range j.Unpacks {
		if u.Image {
			shown, warning := viewImage(j, u, setup.Values(launch.NoStep))
			if view.Images = append(view.Images, shown); warning != "" {
				view.Warnings = append(view.Warnings, warning)
			}
			continue
		}
		shown := viewUnpack(u, setup.Values(-1))
		view.Unpacks = append(view.Unpacks, shown)
		if warning := conda.CheckArchive(u, shown.Archive, boinc.Resolve(shown.Archive)); warning != "" {
			view.Warnings = append(view.Warnings, fmt.Sprintf("%s:%d: %s", j.File, u.Line, warning))
		}
	}
	for i := range j.Steps {
		found, warning, err := findInputs(setup, i)
		if err != nil {
			return view, err
		}
		view.Steps = append(view.Steps, viewStep(setup, i, options.Args, found, configOf(view.Images, j.Steps[i].Image)))
		if warning = cmp.Or(warning, warnOfMaxFailed(j, i, view.Steps[i])); warning != "" {
			view.Warnings = append(view.Warnings, warning)
		}
	}
	if j.Zip != nil {
		view.Zip = &zipView{j.Zip.Archive, append([]string{}, j.Zip.Patterns...)}
	}
	return view, nil
}

func viewUnpack(u job.Unpack, values *job.Values) unpackView {
	view := unpackView{Archive: u.Archive.Expand(values), Into: u.Into, Cache: u.Cache, Setup: job.ExpandAll(u.Setup, values)}
	if u.Conda {
		view.Activate = "conda"
	} else if u.Activate {
		view.Activate = "path"
	}
	return view
}

// viewStep takes the paths of the step's inputs and its image's configuration, as far as they are known.
func viewStep(setup *wrapper.Setup, index int, args, inputs []string, config image.Config) stepView {
	step, values := &setup.Job.Steps[index], setup.Values(index)
	view := stepView{Step: setup.Plan.Steps[index], Daemon: step.Daemon, Units: values.Units}
	view.Command, view.programView = job.ExpandAll(step.Command, values), viewProgram(step, *values)
	view.StopSignal = config.SignalToStop(step.StopSignal)
	if values.Input, values.InputName = "${input}", "${input_name}"; len(inputs) > 0 {
		view.Units = len(inputs)
		launch.SetInput(values, inputs[0])
	}
	last := &view.Command
	if view.Image, view.RunsEntryPoint = step.Image, step.RunsEntryPoint(); view.RunsEntryPoint {
		if view.Command = append([]string{}, config.Command(step.AppendArgs && len(args) > 0)...); len(view.Command) == 0 {
			last = &view.afterEntryPoint
		}
	}
	if step.HasPool() {
		values.Threads = view.WorkerThreads
		_, values.Units = plan.Share(max(view.Units, view.Workers), view.Workers, 0)
		if step.IsQueue() {
			values.Units, last = 1, &view.WorkerCommand
		}
		view.WorkerCommand = job.ExpandAll(step.Workers.Command, values)
	}
	if step.AppendArgs {
		for _, arg := range args {
			*last = append(*last, job.PassedArgument(arg).Expand(values))
			if len(view.ResumeCommand) > 0 {
				view.ResumeCommand = append(view.ResumeCommand, (*last)[len(*last)-1])
			}
		}
	}
	return view
}

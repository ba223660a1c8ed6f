package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"allot/internal/advice"
	"allot/internal/job"
	"allot/internal/shipment"
	"allot/internal/size"
	"allot/internal/workunit"
	"allot/wrapper"
)

// ordering holds the flags by which workunit, rehearse and release turn a job into a workunit.
type ordering struct {
	versionFlags
	options wrapper.Options
	request workunit.Request

	// These add to the job's own keys, which a job.xml does not have.
	files, inputs, outputs []string
}

func (o *ordering) addFlags(flags *pflag.FlagSet) {
	r := &o.request
	addSetFlag(flags, &o.options)
	o.addUsesGPU(flags)
	flags.Var(commaList("TYPE,TYPE", parser{"", func(text string) error {
		types, err := workunit.GPUTypesNamed(text)
		r.GPUTypes = append(r.GPUTypes, types...)
		return err
	}}), "gpu-types", "cuda, opencl_nvidia, opencl_amd, opencl_intel or opencl (default: cuda, or opencl for a job with ${opencl_device})")
	flags.Var(parser{"SIZE", func(text string) (err error) { r.Disk, err = size.Parse(text); return err }},
		"disk", "disk space for what a task writes, and for archives that are not beside the job (default: 1GB, and each max_size)")
	flags.StringArrayVar(&o.files, "with-file", nil, "also ship the files that match `PATTERN`, like the job's key 'files'; may be repeated")
	flags.StringArrayVar(&o.inputs, "with-input", nil, "each workunit has its own file of this `NAME`, like [[input]] in a job; may be repeated")
	flags.StringArrayVar(&o.outputs, "with-output", nil, "upload the file of this `NAME`, like [[output]] in a job; may be repeated")
	flags.BoolVar(&o.options.JSON, "json", false, "print JSON")
}

// addServerFlags adds those that matter only to the plan classes and to create_work.
func (o *ordering) addServerFlags(flags *pflag.FlagSet) {
	r := &o.request
	flags.StringVar(&o.app, "app", "", "the app's short `NAME`")
	flags.Var(commaList("N,N", wholeNumber(1, 1024, func(n int) { r.Widths = append(r.Widths, n) })),
		"widths", "the numbers of CPUs that the plan classes grant (default: 1, 2, 4 and on, up to the job's need)")
	flags.Var(number("F", 0.01, 1024, func(cpus float64) { r.MinCPUs = cpus }), "min-cpus", "the smallest CPU grant that the workunit's time limit allows for (default 1)")
	flags.Var(number("F", 1, 1e22, func(fpops float64) { r.Fpops = fpops }), "fpops", "the estimate of a task's floating-point operations (default: from the job's credit)")
}

func commaList(placeholder string, item parser) parser {
	return parser{placeholder, func(text string) error {
		for word := range strings.SplitSeq(text, ",") {
			if err := item.Set(word); err != nil {
				return err
			}
		}
		return nil
	}}
}

// jobFileOf returns the job that a command's arguments name, or else the folder's.
func jobFileOf(args []string) string {
	return cmp.Or(strings.Join(args, ""), wrapper.DefaultJobFile(), "job.toml")
}

// ship reads the job as a platform runs it, and finds its files.
func (o *ordering) ship(file string, p shipment.Platform) (*shipment.Shipment, error) {
	j, err := job.LoadFor(p.System, p.Processor, file, file, o.options.Set)
	if err != nil {
		return nil, err
	}
	if err := j.Declare(o.files, o.inputs, o.outputs); err != nil {
		return nil, err
	}
	return shipment.List(j, p)
}

func (o *ordering) order(s *shipment.Shipment) (w workunit.Workunit, err error) {
	r := o.request
	r.Job, r.App, r.Set, r.UsesGPU = s.Job, o.app, o.options.Set, o.assume(advice.UsesGPU(s.Job) || len(r.GPUTypes) > 0).GPU
	if !r.UsesGPU && len(r.GPUTypes) > 0 {
		return w, errors.New("--gpu-types is for a job that uses a card; leave out that flag, or --uses-gpu=false")
	}
	var warnings []string
	if r.Sizes, warnings, err = s.Measure(r.Disk == 0); err != nil {
		return w, err
	}
	if w, err = workunit.Make(r); err != nil {
		return w, err
	}
	w.Warnings = append(w.Warnings, slices.Concat(s.Job.Warnings, warnings, o.warnOfFixedCredit(s.Job))...)
	return w, nil
}

// warnOfFixedCredit catches a workunit that does more or less than the job's default for the same credit.
func (o *ordering) warnOfFixedCredit(j *job.Job) (warnings []string) {
	plain, err := job.Load(j.File, j.File, nil)
	if err != nil || j.Credit == nil || plain.Credit == nil || *j.Credit != *plain.Credit {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(o.options.Set)) {
		if _, err := strconv.ParseFloat(j.Params[name], 64); err == nil && j.Params[name] != plain.Params[name] {
			warnings = append(warnings, fmt.Sprintf("the credit does not change with %s; if the work does, use ${param:%[1]s} in [credit]", name))
		}
	}
	return warnings
}

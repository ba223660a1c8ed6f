package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"allot/cgroup"
	"allot/internal/size"
	"allot/internal/terms"
	"allot/wrapper"
)

// parser is a flag whose value a function takes.
type parser struct {
	placeholder string
	set         func(string) error
}

func (p parser) String() string        { return "" }
func (p parser) Set(text string) error { return p.set(text) }
func (p parser) Type() string          { return p.placeholder }

func number(placeholder string, least, most float64, set func(float64)) parser {
	return parser{placeholder, func(text string) error {
		value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || !(value >= least && value <= most) {
			return fmt.Errorf("give a number from %g to %.0f", least, most)
		}
		set(value)
		return nil
	}}
}

func wholeNumber(least, most float64, set func(int)) parser {
	return parser{"N", func(text string) error {
		value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || !(value >= least && value <= most) || value != math.Trunc(value) {
			return fmt.Errorf("give a whole number from %.0f to %.0f", least, most)
		}
		set(int(value))
		return nil
	}}
}

// addGrantFlags adds the flags that change a plan.
func addGrantFlags(flags *pflag.FlagSet, o *wrapper.Options) {
	flags.Var(number("F", 0.001, 1e6, func(cpus float64) { o.CPUs = cpus }), "cpus", "the CPU grant: how many CPUs the task may use, such as 1.5 (default: all available)")
	flags.Var(parser{"SIZE", func(text string) (err error) {
		if o.Memory, err = size.Parse(text); err == nil && o.Memory == 0 {
			return errors.New("give a size above 0, such as 8GB")
		}
		return err
	}}, "memory", "the RAM that the task may use, such as 8GB")
	flags.Var(wholeNumber(1, 4096, func(n int) { o.Workers = n }), "workers", "start this many workers, if memory and the job's min and max allow")
	flags.Var(wholeNumber(0, 1023, func(n int) { o.GPU = &n }), "gpu", "use the GPU with this number, counted from 0")
	addSetFlag(flags, o)
	flags.BoolVar(&o.NoLearning, "no-learn", false, "do not plan from what earlier tasks used here, and do not record what this one uses")
	flags.BoolVar(&o.JSON, "json", false, "print JSON")
}

func addSetFlag(flags *pflag.FlagSet, o *wrapper.Options) {
	flags.Var(parser{"NAME=VALUE", func(text string) error {
		name, value, ok := strings.Cut(text, "=")
		if !ok || name == "" {
			return errors.New("write NAME=VALUE")
		}
		if o.Set == nil {
			o.Set = map[string]string{}
		}
		o.Set[name] = value
		return nil
	}}, "set", "give one of the job's [params] another value; may be repeated")
}

// addRunFlags adds the flags of a command that runs a task.
func addRunFlags(flags *pflag.FlagSet, o *wrapper.Options) {
	addGrantFlags(flags, o)
	addConfineFlag(flags, &o.Confine)
	flags.BoolVar(&o.NoCPULimit, "no-cpu-limit", false, "plan for the CPU grant, but let the task use more")
	flags.BoolVar(&o.LimitCPUCount, "limit-cpu-count", false, "make the job's programs see only as many CPUs as the plan gives them")
	addSandboxFlag(flags, &o.Sandbox)
	flags.Var(number("CELSIUS", terms.LowestTemperatureLimit, terms.HighestTemperatureLimit, func(celsius float64) { o.MaxTemperature = celsius }),
		"max-temperature", "slow the task while the CPU or the task's GPU is hotter than this")
	flags.BoolVar(&o.Fresh, "fresh", false, "start from the beginning, even if an earlier run could be continued")
}

func addSandboxFlag(flags *pflag.FlagSet, on *bool) {
	flags.BoolVar(on, "sandbox", false, "keep the job's programs away from the network, and from files that are not the task's")
}

func addConfineFlag(flags *pflag.FlagSet, backend *string) {
	choices := append([]string{"auto"}, cgroup.Backends()...)
	flags.Var(parser{"HOW", func(text string) error {
		if *backend = strings.ToLower(text); !slices.Contains(choices, *backend) {
			return errors.New("use " + strings.Join(choices, ", "))
		}
		return nil
	}}, "confine", "the back end, which is how limits are enforced: "+strings.Join(choices, ", ")+" (default: auto)")
}

// addStockFlags adds the stock wrapper's flags.
func addStockFlags(flags *pflag.FlagSet, o *wrapper.Options) {
	// Like the stock wrapper, take the number that a value starts with: one plan class sends "2.000000".
	leading := func(placeholder string, set func(float64)) parser {
		return parser{placeholder, func(text string) error {
			var value float64
			if _, err := fmt.Sscanf(text, "%g", &value); err != nil || math.IsNaN(value) {
				value = 0
			}
			set(min(value, 1e9))
			return nil
		}}
	}
	flags.Var(leading("N", func(n float64) { o.MaxThreads = max(0, int(n)) }), "nthreads", "most threads for one process")
	flags.Var(leading("N", func(n float64) {
		o.Device = new(int(max(n, -1)))
		o.Devices = append(o.Devices, *o.Device)
	}), "device", "a GPU that init_data.xml does not name; may be repeated")
	flags.Var(leading("MIB", func(mib float64) { o.MemoryGrant = uint64(max(0, mib) * (1 << 20)) }), "memory_size_mb", "a memory grant")
	flags.Var(leading("SECONDS", func(s float64) { o.Trickle = time.Duration(s * float64(time.Second)) }), "trickle", "send run time this often")
	flags.BoolVar(&o.Sporadic, "sporadic", false, "relay a sporadic app's state through the files ca and ac")
	flags.BoolVar(&o.UseTSTP, "use_tstp", false, "suspend with SIGTSTP")
}

// addHiddenStockFlags lets a scientist try a workunit's command line, without crowding the help.
func addHiddenStockFlags(flags *pflag.FlagSet, o *wrapper.Options) {
	stock := pflag.NewFlagSet("", pflag.ContinueOnError)
	addStockFlags(stock, o)
	stock.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	flags.AddFlagSet(stock)
}

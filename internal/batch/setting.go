package batch

// CPUSetting names what a job's owner sets to get more CPUs on a node, so that a number can follow it.
func (g Grant) CPUSetting() string {
	return map[string]string{
		"HTCondor": "HTCondor's request_cpus", "Slurm": "Slurm's --cpus-per-task", "Torque": "Torque's ppn",
		"PBS": "PBS's ncpus", "LSF": "LSF's bsub -n", "Grid Engine": "Grid Engine's -pe slot count",
	}[g.System]
}

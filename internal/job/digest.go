package job

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// digest hashes what the job does. A task whose digest changes starts again, so every release must
// compute the same one for the same job.
//
// The keys in this file are therefore fixed, whatever the fields are called. A value at its default adds
// nothing, so a new key leaves the digests of the jobs that do not use it as they are.
func (j *Job) digest() string {
	var lines []string
	digestNode{lines: &lines}.job(j)
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:16])
}

func (d digestNode) job(j *Job) {
	d.key("Format").integer(int(j.Format))
	for name, value := range j.Params {
		d.key("Params").addf("=%q", []string{name, value})
	}
	digestList(d.key("Env"), j.Env, digestNode.variable)
	digestList(d.key("Unpacks"), j.Unpacks, digestNode.unpack)
	digestList(d.key("Steps"), j.Steps, func(d digestNode, s Step) { d.step(s, j.Format) })
	digestOptional(d.key("Zip"), j.Zip, digestNode.zip)
	digestOptional(d.key("Credit"), j.Credit, digestNode.credit)
	digestList(d.key("Trickles"), j.Trickles, digestNode.trickle)
	d.key("GraphicsStatus").flag(j.GraphicsStatus)
	d.key("NoLearning").flag(j.NoLearning)

	// These four have a default other than zero.
	digestNumber(d.key("Cache.MaxSize"), j.Cache.MaxSize, defaultCacheSize)
	digestNumber(d.key("Cache.MaxAge"), j.Cache.MaxAge, defaultCacheAge)
	digestNumber(d.key("Grace"), j.Grace, defaultGrace)
	digestNumber(d.key("MaxProcesses"), j.MaxProcesses, DefaultMaxProcesses)
}

func (d digestNode) step(s Step, format Format) {
	d.key("Name").str(s.Name)
	digestList(d.key("Command"), s.Command, digestNode.text)
	d.key("Image").str(s.Image)
	d.key("Weight").float(s.Weight)
	d.key("Daemon").flag(s.Daemon)

	d.key("CPU").float(s.CPU)
	d.key("Memory").bytes(s.Memory)
	d.key("GPUMemory").bytes(s.GPUMemory)
	d.key("GPUCapability").integer(s.GPUCapability)
	d.key("Threads").integer(s.Threads)
	digestOptional(d.key("Workers"), s.Workers, digestNode.workers)

	d.key("Dir").text(s.Dir)
	digestList(d.key("Env"), s.Env, digestNode.variable)
	d.key("ClearEnv").flag(s.ClearEnv)
	d.key("AppendArgs").flag(s.AppendArgs)
	d.key("ForwardSlashes").flag(s.ForwardSlashes)
	d.key("Streams").streams(s.Streams)
	d.key("Priority").integer(int(s.Priority))
	d.key("LimitCPUCount").flag(s.LimitCPUCount)
	d.key("LimitAllCPUCounts").flag(s.LimitAllCPUCounts)
	d.key("NoThreadVariables").flag(s.NoThreadVariables && format != XML) // in a job.xml it is the default

	d.key("ProgressFile").text(s.ProgressFile)
	d.key("ProgressPattern").str(s.ProgressPattern)
	d.key("ProgressTotal").float(s.ProgressTotal)
	d.key("ProgressLog").text(s.ProgressLog)
	d.key("LineBuffered").flag(s.LineBuffered)
	d.key("CheckpointFile").text(s.CheckpointFile)
	digestList(d.key("MoreCheckpointFiles"), s.MoreCheckpointFiles, digestNode.text)
	digestList(d.key("ResumeCommand"), s.ResumeCommand, digestNode.text)
	d.key("CheckpointTiedToGPU").flag(s.CheckpointTiedToGPU)
	digestList(d.key("Uploads"), s.Uploads, digestNode.str)

	d.key("StopSignal").str(s.StopSignal)
	d.key("Launcher").flag(s.Launcher)
	d.key("WaitForChildren").flag(s.WaitForChildren)
	d.key("TimeLimit").duration(s.TimeLimit)
	d.key("StallTimeout").duration(s.StallTimeout)
	d.key("StallRestarts").integer(s.StallRestarts)
}

func (d digestNode) workers(w Workers) {
	d.key("Units").integer(w.Units)
	d.key("Packed").flag(w.Packed)
	d.key("CPU").float(w.CPU)
	d.key("Memory").bytes(w.Memory)
	d.key("Min").integer(w.Min)
	d.key("Max").integer(w.Max)
	d.key("Even").flag(w.Even)
	digestList(d.key("Command"), w.Command, digestNode.text)
	digestList(d.key("Env"), w.Env, digestNode.variable)
	d.key("Streams").streams(w.Streams)
	d.key("Retries").integer(w.Retries)
	d.key("Persistent").flag(w.Persistent)
	d.key("Inputs").text(w.Inputs)
}

func (d digestNode) streams(s Streams) {
	d.key("Stdin").text(s.Stdin)
	d.key("Stdout").text(s.Stdout)
	d.key("Stderr").text(s.Stderr)
}

func (d digestNode) variable(v Variable) {
	d.key("Name").str(v.Name)
	d.key("Value").text(v.Value)
}

func (d digestNode) unpack(u Unpack) {
	d.key("Archive").text(u.Archive)
	d.key("Into").str(u.Into)
	d.key("Cache").flag(u.Cache)
	digestList(d.key("Setup"), u.Setup, digestNode.text)
	d.key("Activate").flag(u.Activate)
	d.key("Conda").flag(u.Conda)
	d.key("Optional").flag(u.Optional)
	d.key("Remove").flag(u.Remove)
	d.key("Image").flag(u.Image)
}

func (d digestNode) zip(z Zip) {
	d.key("Archive").str(z.Archive)
	digestList(d.key("Patterns"), z.Patterns, digestNode.str)
}

func (d digestNode) credit(c Credit) {
	d.key("Work").float(c.Work)
	d.key("PerUnit").float(c.PerUnit)
	d.key("Trickle").duration(c.Trickle)
}

func (d digestNode) trickle(t Trickle) {
	d.key("Variety").str(t.Variety)
	d.key("File").text(t.File)
	d.key("Every").duration(t.Every)
}
